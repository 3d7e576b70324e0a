"""Where each step left the player: one identity and one short label for every situation.

An env's `state` settles which situations are the same. Without it that is read from the text, by
the conventions that text games share. Most states are digests, so labels come from the text too.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from mulligan.experiments.viewer.captions import command, last_step_decided
from mulligan.records import Episode, Step

_READ = 2000  # Characters of an observation that are searched for a label.
_HEADING = r"(?m)^\s*-= *(.+?) *=-|This (?:room|outside location) is called the ([\w ]+)"
_TRAVEL = re.compile(r"(?:go|walk|teleport) to (?:the )?(.+)", re.I)
_ARRIVAL = re.compile(r"^You (?:arrive|walk|go|move) [^.]*\.\s+")
_LOOKING = re.compile(r"(?:look|l|examine|x|inventory|i|help|check valid actions|think)\b", re.I)
_REFUSAL = re.compile(
    r"nothing happens|(?:you|i) (?:can't|cannot|can not|don't|do not)|that's not a verb"
    r"|no known action|invalid|unknown (?:command|action)|the action is not valid"
    r"|i only understood",
    re.I,
)
_FOR_MACHINES = re.compile(r"[0-9a-f]{8}|[|\\{}\[\]\"]")  # A digest, or fields strung together.
_ARTICLE = re.compile(r"([^:\n]{1,80}): ")
_HANDLING = re.compile(r"You (pick up|take|put|move|drop) the (.+?)(?: (?:from|in|on|to)\b|\.)")


@dataclass(frozen=True, slots=True)
class Situation:
    identity: object
    place: str = ""
    seen: str = ""
    carried: frozenset[str] = frozenset()
    name: str = ""  # The env's state, where a person can read it.
    text: str = ""  # The reply that led to it.


class Departure(NamedTuple):
    step: int
    instead_of: int | None  # The earlier trial's step, unless it had gone no further.


def situations(episode: Episode) -> list[Situation]:
    """The situation at the start and after each step."""
    place = _heading(episode.intro)
    now = _in_state(Situation((place, "", frozenset()), place), episode.start_state)
    refusals = stock_replies(episode)
    path = [now]
    for number, step in enumerate(episode.steps, 1):
        if step.state is not None and isinstance(now.identity, str):
            moved = step.state != now.identity
        else:
            decisive = step.reward > 0 or (number == len(episode.steps) and episode.won)
            moved = decisive or not (refused(step, refusals) or _LOOKING.match(step.action.strip()))
        if moved:
            now = _in_state(_read(now, step), step.state, str(now.identity))
        path.append(now)
    named, comma, _ = (episode.start_state or "").partition(", ")
    # Where states begin with the place, the first one says where the start is.
    if comma and not place and any(str(s.identity).startswith(f"{s.place}, ") for s in path):
        return [replace(s, place=named) if s is path[0] else s for s in path]
    return path


def departure(earlier: Episode, later: Episode) -> Departure | None:
    """Where the later trial first went somewhere else. Steps with no effect go nowhere.

    Two wrong answers or programs end in the same place, and only their texts tell them apart.
    """
    for then, now in zip_longest(_moves(earlier), _moves(later)):
        if now and (not then or then[1] != now[1]):
            return Departure(now[0], then[0] if then else None)
    ends = [command(e.steps[-1]) for e in (earlier, later) if last_step_decided(e)]
    return Departure(len(later.steps), len(earlier.steps)) if len(set(ends)) > 1 else None


def _moves(episode: Episode) -> list[tuple[int, object]]:
    steps = enumerate(pairwise(situation.identity for situation in situations(episode)), 1)
    return [(number, after) for number, (before, after) in steps if before != after]


def refused(step: Step, refusals: set[str]) -> bool:
    """Whether the game turned the command down: its own word, else a guess from its reply."""
    if step.rejected is not None:
        return step.rejected
    reply = step.observation.strip()
    return not step.action or reply in refusals or bool(_REFUSAL.match(reply))


def stock_replies(episode: Episode) -> set[str]:
    """Short replies that three different verbs got without being named: this game's refusals."""
    verbs = defaultdict(set)
    for step in episode.steps:
        reply, words = step.observation.strip(), step.action.lower().split()
        if words and len(reply) < 80 and not set(words) & set(re.findall(r"\w{3,}", reply.lower())):
            verbs[reply].add(words[0])
    return {reply for reply, seen in verbs.items() if len(seen) >= 3 and not _heading(reply)}


def _in_state(situation: Situation, state: str | None, was: str = "") -> Situation:
    if state is None:
        return situation
    readable = len(state) <= 26 and not _FOR_MACHINES.search(state)
    place = situation.place
    if place and was.startswith(f"{place}, ") and ", " in state:
        place = state.partition(", ")[0]  # Its states begin with the place, however it was reached.
    return replace(situation, identity=state, place=place, name=state if readable else "")


def _read(before: Situation, step: Step) -> Situation:
    text = step.observation.strip()
    if place := _heading(text):
        return Situation((place, "", before.carried), place, "", before.carried)
    travel = _TRAVEL.match(command(step))
    place, carried = before.place, before.carried
    if travel:
        place, text = travel[1], _ARRIVAL.sub("", text)
    elif command(step).lower().startswith("search") and (article := _ARTICLE.match(text)):
        place, text = article[1], text[article.end() :]
    seen = _gist(text if place else _news(text[:_READ], before.text), place)
    if handled := _HANDLING.match(text[:_READ]):
        verb, thing = handled.groups()
        if verb in ("pick up", "take"):
            seen, carried = f"holding {thing}", carried | {thing}
        else:
            seen, carried = f"{thing} put down", carried - {thing}
    # Opening a box and coming back to it are worded differently, up to what is seen in it.
    view = " ".join(text.split()).rpartition("you see ")[2]
    return Situation((place, view, carried), place, seen, carried, text=text)


def _news(text: str, before: str) -> str:
    """Some games list every fact after each step, so their replies all begin alike."""
    facts = (fact.strip() for fact in re.split(r"(?<=[.!?])\s|[;\n]", text))
    news = (fact for fact in facts if fact.rstrip(".") not in before)
    return next(news, text) if before else text


@lru_cache(maxsize=1024)
def _heading(text: str) -> str:
    found = re.search(_HEADING, text[:_READ])
    return (found[1] or found[2]) if found else ""


@lru_cache(maxsize=1024)  # A task's trials, and each drawing of them, read the same replies.
def _gist(text: str, place: str) -> str:
    """The part of a reply that says what is new, less the words that any reply has."""
    text = " ".join(text[:_READ].split())
    sentence = re.split(r"(?<=[.!?]) ", text.partition("you see ")[2] or text)[0].rstrip(".")
    if sentence == "nothing":
        return "empty"
    sentence = sentence.partition(", revealing ")[2] or sentence
    if place:
        here = re.escape(place)
        naming_it = rf"^The {here} is | (?:from|using|with|to|in|in/on) the {here}\b.*"
        sentence = re.sub(naming_it, "", sentence)
    return re.sub(r"^You (?!are)|^that |\b(?:[Tt]he|an?|(?<=, )and) ", "", sentence)
