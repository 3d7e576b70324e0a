"""Is a lesson about things that were there, is it new, and was it followed? No model is asked.

The rules lean toward passing a lesson: a false alarm costs a user a model call or a wrong claim.
"""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mulligan.agents.audit import english
from mulligan.agents.audit.english import is_abstract, is_prose, stem, tokens
from mulligan.records import Episode, Step

_QUOTED = re.compile(r'`([^`\n]{1,80})`|["\u201c]([^"\u201c\u201d\n]{1,80})["\u201d]')
_SENTENCE_END = re.compile(r"[.!?;]+(?:\s|$)|\n")
_CLAUSE_END = re.compile(r"[,:]|->|\u2192|\b(?:then|and|but|before|after|so|once|until)\b", re.I)
_PLAN_HEADING = re.compile(r"\bplan\b[^.:\n]{0,30}:", re.I)
_FUTURE = re.compile(r"\b(?:next (?:time|trial|attempt|episode|try)|I will|I['\u2019]ll)\b", re.I)
_NARRATION = re.compile(r"\W*(?:I|my|the|an?|it|there|this)\b", re.I)
_ADVICE = re.compile(r"\b(?:should|must|needs? to|ha(?:ve|s) to)\b", re.I)
_TRIAL_NUMBER = re.compile(r"\b(?:trial|attempt) \d+", re.I)
_BE = ("is", "are", "was", "were", "lies", "sits")


def ungrounded(lesson: str, episodes: Sequence[Episode]) -> list[str] | None:
    """The names in a lesson that the task's episodes never showed. None if they have no steps."""
    if not any(episode.steps for episode in episodes):
        return None
    shown = _shown(episodes)
    words = tokens(lesson)
    numbered = [name for name in _numbered(words) if _is_invented_number(name, shown)]
    unnumbered = [" ".join(name) for name in _things(words) if _is_invented(name, shown)]
    if any("\n" in step.action for episode in episodes for step in episode.steps):
        return numbered  # The actions are code or essays, and advice on those may name anything.
    flagged = {stem(name.split()[0]) for name in numbered}
    names = numbered + [name for name in unnumbered if stem(name.split()[-1]) not in flagged]
    return list(dict.fromkeys([*names, *_invented_verbs(lesson, shown)]))


def repeats(lesson: str, window: Sequence[str]) -> bool:
    """Whether a lesson adds nothing, beyond a few ordinary words, to one in the window."""
    facts, phrasing = _content(lesson)
    for old in window:
        old_facts, old_phrasing = _content(old)
        alike = bool(phrasing) and len(phrasing - old_phrasing) <= len(phrasing) / 10
        if (alike and facts <= old_facts) or tokens(old) == tokens(lesson):
            return True
    return False


def followed(lesson: str, next_episode: Episode) -> float | None:
    """The share of the plan's moves that the episode made in order. None if either has none."""
    shown = _shown([next_episode])
    moves = [move for clause in _plan(lesson) if (move := _move(clause, shown)).terms]
    if not moves or not next_episode.steps:
        return None
    steps = [(_command_terms(step), _terms(step.observation)) for step in next_episode.steps]
    ends: list[int] = []  # ends[n] is the earliest step by which n + 1 moves were made in order.
    for terms, seeks in moves:
        for number, (command, reply) in reversed(list(enumerate(steps))):
            if (seeks or terms & command) and terms - command <= reply:
                place = bisect.bisect_left(ends, number)
                ends[place : place + 1] = [number]
    return len(ends) / len(moves)


def _command_terms(step: Step) -> frozenset[str]:
    terms = _terms(step.action) | _terms(step.sent or "")
    return terms.union(*(verbs for verbs in english.SYNONYMS if verbs & terms))


def _shown(episodes: Sequence[Episode]) -> set[str]:
    # Thoughts and earlier lessons are left out: they are where inventions come from.
    texts = {t for e in episodes for t in (e.instructions, e.objective, e.intro, e.reason)}
    texts |= {t for e in episodes for s in e.steps for t in (s.action, s.sent or "", s.observation)}
    # In a stream, what a first trial is given comes from other tasks, which did show it.
    texts |= {t for e in episodes if e.position and e.trial == 1 for t in e.lessons}
    return set().union(*map(_terms, texts))


@functools.lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    """A text's stems, its numbered names ("mug 2", "mug #") and qualified ones ("red key")."""
    words = tokens(text)
    terms = {stem(word) for word in words}
    for name in _numbered(words):
        terms |= {_term(name), f"{stem(name.split()[0])} #"}
    for at, word in enumerate(words):
        if word in english.QUALIFIERS:
            # "A red hot pepper", "the key is red", and "a red, a blue and a green door".
            reach = 12 if words[at + 1 : at + 2] in ([","], ["and"], ["or"]) else 4
            nearby = words[max(0, at - 3) : at + reach]
            terms |= {f"{word} {stem(other)}" for other in nearby[min(3, at) :]}
            if at and words[at - 1] in _BE:
                terms |= {f"{word} {stem(other)}" for other in nearby}
    return frozenset(terms)


def _term(name: str) -> str:
    noun, number = name.split()
    return f"{stem(noun)} {number}"


def _numbered(words: list[str]) -> Iterator[str]:
    """Names such as "mug 2", with both ends of a range such as "drawer (1-6)"."""
    padded = [*words, "", "", "", ""]
    for at, word in enumerate(words):
        start = at + 1 + (padded[at + 1] == "(")
        number, after, end = padded[start : start + 3]
        if number.isdecimal() and word.isalpha() and not is_prose(word):
            counts = after.isalpha() and after.endswith("s") and after not in english.GRAMMAR
            if not (counts and (is_abstract(after) or stem(word) in english.HANDLING)):
                yield f"{word} {number}"
                if after in ("-", "\u2013") and end.isdecimal():
                    yield f"{word} {end}"


def _is_invented_number(name: str, shown: set[str]) -> bool:
    noun = name.split()[0]
    if _term(name) in shown or is_abstract(noun):
        return False
    if f"{stem(noun)} #" in shown:
        return True
    return len(name.split()[1]) < 3 and not _was_shown(noun, shown) and not _is_verb(noun)


def _is_verb(word: str) -> bool:
    return stem(word) in english.HANDLING


def _things(words: list[str]) -> Iterator[list[str]]:
    """Phrases that stand where a thing would: "take the X", "in the X", "the X is on"."""
    padded = ["", "", *words, "", "", "", "", "", ""]
    for at in range(2, len(words) + 2):
        determined = padded[at - 1] in english.DETERMINERS
        before = padded[at - 1 - determined]
        phrase = list(itertools.takewhile(_is_open_word, padded[at : at + 4]))
        verb, place = padded[at + len(phrase) : at + len(phrase) + 2]
        if not phrase or (verb == "-" and place.isalpha()):  # "A depth-first search."
            continue
        handled = _is_verb(before) or (stem(padded[at - 2]), before) == ("go", "to")
        sought = before in ("up", "for") and stem(padded[at - 3]) in ("pick", "look", "search")
        placed = before in english.PLACES or sought
        located = verb in _BE and (place in english.PLACES or place in ("hidden", "located"))
        exists = padded[at - 3] == "there" and before in _BE
        if handled or (determined and (placed or located or exists)):
            # Without "the", a verb may be a noun or adjective, so only a lone last word is taken.
            lone = len(phrase) == 1 and not phrase[0].endswith("s") and verb not in _BE
            if determined or lone:
                yield phrase


def _is_open_word(word: str) -> bool:
    return word[:1].isalpha() and word not in english.GRAMMAR


def _is_invented(phrase: list[str], shown: set[str]) -> bool:
    names = [word for word in phrase if not is_prose(word) and not _is_verb(word)]
    if not names or any(is_abstract(word) or word in english.DIRECTIONS for word in phrase):
        return False
    first, *rest = names
    if first in english.QUALIFIERS and rest:
        return not any(f"{first} {stem(word)}" in shown for word in rest)
    return not any(_was_shown(word, shown) for word in names)


def _was_shown(word: str, shown: set[str]) -> bool:
    """A part of a compound counts: "lamp" for "desklamp", "sink" for "sinkbasin"."""
    root = stem(word)
    return root in shown or any(
        len(term) > len(root) + 1 > 3 and (term.startswith(root) or term.endswith(root))
        for term in shown
    )


def _invented_verbs(lesson: str, shown: set[str]) -> Iterator[str]:
    """Quoted commands that apply an unknown verb to a known thing."""
    for match in _QUOTED.finditer(lesson):
        text = (match[1] or match[2]).strip()
        words = tokens(text)
        if 1 < len(words) < 8 and all(map(str.isalnum, words)) and text.islower():
            known = any(stem(word) in shown and not is_prose(word) for word in words[1:])
            ordinary = is_prose(words[0]) or is_abstract(words[0]) or words[1].isdecimal()
            if known and not ordinary and not _was_shown(words[0], shown):
                yield text


@functools.lru_cache(maxsize=64)
def _content(text: str) -> tuple[set[tuple[str, ...]], set[tuple[str, ...]]]:
    """Runs of the words that carry facts, and pairs of all but the smallest words."""
    facts: set[tuple[str, ...]] = set()
    phrasing: set[tuple[str, ...]] = set()
    for sentence in _SENTENCE_END.split(_TRIAL_NUMBER.sub("trial", text)):
        words = [word for word in tokens(sentence) if word[0].isalnum()]
        kept = [stem(word) for word in words if _is_fact(word)]
        facts |= {tuple(kept[max(0, end - 4) : end]) for end in range(1, len(kept) + 1)}
        stems = [stem(word) for word in words if word not in english.GRAMMAR]
        phrasing.update(itertools.pairwise(["", *stems]))
    return facts, phrasing


def _is_fact(word: str) -> bool:
    if word in english.NEGATIONS or word in english.CONTRASTS or word.isdecimal():
        return True
    return not is_prose(word) and not is_abstract(word)


def _plan(lesson: str) -> list[str]:
    """The clauses that say what to do: those after the plan's heading or first promise."""
    headings = list(_PLAN_HEADING.finditer(lesson))
    if not headings and re.match(r"(?i)\W*(seen|suspected|ruled out|known|certain)\W*:", lesson):
        return []  # It is in labelled parts, and none of them is a plan.
    start = headings[-1] if headings else _FUTURE.search(lesson)
    clauses = []
    for sentence in _SENTENCE_END.split(lesson[start.end() :] if start else lesson):
        if not start and _NARRATION.match(sentence) and not _ADVICE.search(sentence):
            continue
        for clause in _CLAUSE_END.split(sentence):
            words = tokens(clause)
            if english.NEGATIONS.intersection(words) or "instead" in words or "rather" in words:
                break
            if words and words[0] not in ("if", "when"):
                clauses.append(clause)
    return clauses


class _Move(NamedTuple):
    terms: frozenset[str]  # What a step must have to count as this move.
    seeks: bool  # As in "go to the kitchen": any command will do, if the reply shows them.


def _move(clause: str, shown: set[str]) -> _Move:
    words = tokens(clause)
    things = {word for phrase in _things(words) if _is_invented(phrase, shown) for word in phrase}
    names = {
        stem(word)
        for word in words
        if not is_prose(word) and not is_abstract(word)
        if stem(word) in shown or word in things or word in english.DIRECTIONS
    }
    names -= english.SEEKING
    counted = (n for n in _numbered(words) if _term(n) in shown or _is_invented_number(n, shown))
    numbered = [_term(name) for name in counted]
    # The ends of a range are not both in one command.
    names |= set({term.split()[0]: term for term in reversed(numbered)}.values())
    seeks = not numbered and not english.DIRECTIONS & names
    return _Move(frozenset(names), seeks and any(stem(w) in english.SEEKING for w in words))
