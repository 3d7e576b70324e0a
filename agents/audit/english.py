"""Just enough English for the lesson audit to tell a thing's name from ordinary prose."""

import functools
import re

_TOKEN = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)?|\d+|[^\w\s*`\"'\u201c\u201d\u2018\u2019]|\n")
_ABSTRACT_ENDING = re.compile(
    r".{3}(tion|sion|ment|ness|ity|ities|ance|ence|ancy|ency|ism|sis|ship|ogy|egy|egies)s?$"
)
_MODIFIER_ENDING = re.compile(
    r".{3}(ly|ed|ing|ive|ous|ful|less|ible|ical|tic|ient|est)$|^un..+ble$"
)


def tokens(text: str) -> list[str]:
    """Lower-case words, numbers, line ends and punctuation, without quotes or markdown stars."""
    return _TOKEN.findall(text.casefold().replace("\u2019", "'"))


@functools.lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """One spelling for a word's plural, possessive and regular verb forms."""
    word = _IRREGULAR.get(word, word).removesuffix("'s")
    for ending, root in (("ies", "y"), ("ied", "y"), ("ves", "f"), ("ing", ""), ("ed", "")):
        if word.endswith(ending) and len(word) >= len(ending) + 3 - len(root):
            word = word.removesuffix(ending) + root
            break
    else:
        word = word.removesuffix("s") if len(word) > 3 else word
    word = re.sub(r"(?<=\w\w)e$", "", word)
    word = re.sub(r"(?<=\w\w)v$", "f", word)
    return re.sub(r"(?<=[^\W\d])([^\W\d])\1$", r"\1", word)


_IRREGULAR_VERBS = """take/took/taken go/went/gone/going/goes find/found see/saw/seen/seeing get/got
use/used/using hold/held bring/brought leave/left eat/ate/eaten make/made keep/kept give/gave/given
hide/hid/hidden throw/threw/thrown wear/wore/worn lie/lay/lying break/broke/broken"""
_IRREGULAR = {
    form: verb.partition("/")[0] for verb in _IRREGULAR_VERBS.split() for form in verb.split("/")
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


DETERMINERS = _words("a an the some")
PLACES = _words("in on into onto inside under beneath behind from to at with through near")
NEGATIONS = _words(
    """no not never nothing none cannot can't don't didn't doesn't won't isn't wasn't aren't weren't
    shouldn't avoid avoiding skip without"""
)
CONTRASTS = _words("before after closed locked unlocked empty full failed worked left right")
GRAMMAR = (
    DETERMINERS
    | PLACES
    | NEGATIONS
    | _words(
        """about above across after again against ahead all almost alone along already also
        although always am among and another any anything anyway anywhere apart are around as aside
        away back be because been before beforehand being below beside besides between beyond both
        but by can could despite did do does doing done down during each earlier early either else
        elsewhere enough etc even ever every everything everywhere except far few fewer first for
        forth forward further had has have having he hence her here him his how however i i'd i'll
        i'm i've if instead is it it's its itself just last later least less let like many may maybe
        me might more most much must my myself neither next nor now nowhere of off often once one
        ones only or other others otherwise our out outside over own past per perhaps plus rather
        same several shall she should since so something sometimes somewhere soon sooner still
        straight such than that that's their them themselves then there there's therefore these they
        this those though throughout thus till together too toward towards twice unless until up
        upon us versus very via was we well were what whatever when whenever where whereas wherever
        whether which whichever while who whose why will within would yet you your yourself e g
        two three four five six seven eight nine ten second third fourth fifth"""
    )
)

# Verbs whose object is a thing or a place of the world.
HANDLING = _stems(
    """take grab pick get fetch retrieve collect carry hold bring drop put place insert open close
    unlock lock examine inspect search find locate see use enter visit climb push pull eat drink
    wear clean heat cool cook slice chop dice check need contain"""
)

SEEKING = _stems("go find locate search see need inspect visit reach")  # By any command.
SYNONYMS = (_stems("take grab pick get fetch collect"), _stems("put place move insert bring"))
DIRECTIONS = _words("north south east west northeast northwest southeast southwest")

# Words that single out one thing among its like: a red key is not a blue key.
QUALIFIERS = _words(
    """red orange yellow green blue purple pink brown black white grey gray golden gold silver brass
    bronze copper iron steel wooden glass crystal rusty magic magical enchanted secret"""
)

# What lessons talk about that is not in the world. A phrase with one of these names nothing.
_ABSTRACT = _stems(
    """account act action advance advantage advice aftermath agenda agent aim algorithm
    alternative amount analysis angle answer appliance approach area argument article aspect
    assumption attempt backup basics basis beginning behavior behaviour belongings benefit bit
    blunder bottleneck bound boundary branch breadth break budget bug burden call candidate care
    case category cause caution challenge chance change character check checklist choice chunk
    circle class clue code command comment concept concern conclusion constraint container
    content context contrary copy core corner cost count couple course criteria crux cue culprit
    cycle danger data dead deadline deal default degree delay demand depth description
    destination detail detour device dialogue dictionary difference doubt drawback duplicate duty
    edge effect effort element end entity entry episode error estimate event evidence example
    exception excuse exit expression extent eye fact factor failure fallback fashion fault
    feature feedback field filter finish fixture flaw floor flow focus form format former formula
    foundation framework front function furniture future game gap glance goal grasp ground guess
    guesswork guide guideline habit half hand hazard help heuristic hint history holder hurry
    hypothesis idea impact index indices info ingredient initiative input insight instance
    integer intent interface interval inventory issue item job keyword kind knowledge lack latter
    layout lead left leftover length lesson level limit line list logic look lookout lookup loop
    lot luck manner map margin match matter meantime meanwhile mechanic mechanics memory message
    method middle mind minimum mistake mode moment move name nature need network norm note notice
    number object objective observation obstacle odds operator opposite option order outcome
    output outset oversight overview pace page pair paragraph parser part pass path pattern pause
    penalty period person perspective phase phrase piece pitfall place plan player point policy
    practice premise prerequisite pressure principle priority problem procedure process progress
    prompt proof property protocol purpose pursuit query quest question range rate reason recap
    receptacle record reference regex region remainder reminder reply request resort resource
    response rest restart result retry reward right risk role room round route routine row rule
    run safeguard sample scan scenario scene schedule scheme scope score scratch search section
    segment sense sentence sequence series set setting shift shortcut side sight sign signal site
    size skill snapshot solution sort source space speed spot stage stall start state status step
    stock storage stretch string structure stuff style subgoal subject subset substitute subtask
    success sum summary surface surroundings sweep syntax system tactic takeaway target task
    technique template term test text theory thing thought threshold time tip title tool top
    topic total trace track transcript trap trend trial trick trip trouble truth try tuple turn
    type typo unit update urge usage user utensil utterance value variable variant variety verb
    verdict version vicinity view visit void wall warning waste way whereabouts while whole win
    word wording work workflow world zone"""
)

# Verbs and adjectives of ordinary prose. They are passed over.
_PROSE = _stems(
    """able accept achieve actual adapt add adjacent adjust allow apply appropriate arrive ask
    assume available aware bad basic become begin best better big blind brief broad broader careful
    certain choose clear closer come common complete confirm consider consistent continue correct
    critical current decide deep deeper deliberate determine different direct double due easier easy
    empty ensure entire essential exact execute exist expect explicit explore extra fail false fast
    faster final fine fix follow forget forgot free frequent fresh full general give go good great
    happen hard head hide high identify ignore immediate important impossible improve incorrect
    initial invalid involve irrelevant keep knew know known large larger learn leave likely little
    long longer lose lost low main major make mean mental mention minimal miss multiple near nearby
    necessary new normal obvious old optimal original pay perform plain plausible possible potential
    precise prefer present previous prior prioritise prioritize probable proceed proper quick
    quicker random re reach ready real realise realize recent redundant relevant remain remember
    repeat require return revisit said say seem short shorter show similar simple simpler single
    slow small smaller solve specific spend spent standard stay stop stuck succeed suitable sure
    switch tell think thorough true typical understand unknown unnecessary usual valid various
    verify visible want wide wider won wrong"""
)

# Things whose endings would pass them as abstract or as prose.
_CONCRETE = _stems(
    """apartment attic basement building ceiling compartment earring entrance forest garment
    instrument jelly mansion monument ointment olive ornament painting parchment pudding spaceship
    station stocking"""
)


@functools.lru_cache(maxsize=20_000)
def is_abstract(word: str) -> bool:
    return stem(word) in _ABSTRACT or _ends_like(_ABSTRACT_ENDING, word)


@functools.lru_cache(maxsize=20_000)
def is_prose(word: str) -> bool:
    """Whether the word could not be a thing's name."""
    if word in GRAMMAR or len(word) < 2 or not word[0].isalpha():
        return True
    return stem(word) in _PROSE or (word not in DIRECTIONS and _ends_like(_MODIFIER_ENDING, word))


def _ends_like(ending: re.Pattern[str], word: str) -> bool:
    return bool(ending.search(word)) and stem(word) not in _CONCRETE
