"""Oddhouse's rule-based player. It knows the sorts of secret, and not which ways were drawn.

It sees what a model would see, and nothing passes between episodes but the text of lessons.
"""

import functools
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mulligan.envs.oddhouse.errands import Errand
from mulligan.envs.oddhouse.house import House
from mulligan.envs.oddhouse.instructions import LOST, WON
from mulligan.envs.oddhouse.secrets import ROUTE, Secret, Way


class Fact(NamedTuple):
    secret: Secret
    way: Way
    safe: bool

    def __str__(self) -> str:
        return f"{self.secret.deed(self.way)} {'is safe' if self.safe else 'does harm'}."


class Apprentice:
    def __init__(self, seed: int = 0) -> None:
        self._rng = random.Random(seed)
        self._house: House | None = None
        self._followed = 0
        self._possible: dict[Secret, list[Way]] = {}
        self._chosen: dict[Secret, Way] = {}

    def act(self, view: Any) -> tuple[str, str]:
        """A command, and the thought behind it. It can go on from wherever another left off."""
        if self._house is None:
            self._house = House(errand := _errand(view))  # Its own picture, which holds no secret.
            self._possible = _possible(errand, view.lessons)
            self._chosen = {s: self._rng.choice(ways) for s, ways in self._possible.items()}
        for turn in view.history[self._followed :]:
            command = " ".join(turn.action.lower().split())
            if turn.observation != self._house.refusal(command):
                self._house.play(self._house.nearest(command))
        self._followed = len(view.history)
        command, secret = self._house.next_move(self._chosen)
        if secret is None:
            return command, ""
        if len(self._possible[secret]) == 1:
            return command, "My lessons leave only this way."
        return command, f"I guess, among {len(self._possible[secret])} ways."

    def blame(self, episode: Any) -> int | None:
        """The first step that the house's replies prove to have done harm."""
        replies = [step.observation for step in episode.steps]
        harms = [f.way.reply for f in proved_by(_errand(episode), "\n".join(replies)) if not f.safe]
        return next((n for n, text in enumerate(replies, 1) if any(h in text for h in harms)), None)

    def reflect(self, episode: Any) -> str:
        errand = _errand(episode)
        seen = proved_by(errand, "\n".join(step.observation for step in episode.steps))
        known, open_ = [], []
        for secret, ways in _possible(errand, episode.lessons, seen).items():
            if len(ways) == 1:
                known.append(Fact(secret, ways[0], True))
            else:
                known += [Fact(secret, way, False) for way in secret.sort.ways if way not in ways]
                open_.append(secret.deed(ways[0]._replace(name=" or ".join(w.name for w in ways))))
        signs = [fact.secret.sign for fact in seen if not fact.safe]
        ruled_out = [fact for fact in seen if not fact.safe and fact not in known]
        lines = {
            "Seen": " ".join(signs),
            "Ruled out": " ".join(map(str, ruled_out + [f for f in known if not f.safe])),
            "Known": " ".join(str(fact) for fact in known if fact.safe),
            "Still to try": " ".join(f"{deed}." for deed in open_),
        }
        return "\n".join(f"{name}: {text}" for name, text in lines.items() if text)


def _errand(game: Any) -> Errand:
    if errand := Errand.read(game.objective):
        return errand
    raise ValueError(f"This is no errand of Oddhouse: {game.objective}")


def _possible(
    errand: Errand, lessons: Sequence[str], seen: Sequence[Fact] = ()
) -> dict[Secret, list[Way]]:
    """The ways that may be safe. Where facts disagree the world has changed, and the later wins."""
    possible = {secret: list(secret.sort.ways) for secret in errand.secrets.values()}
    for secret, way, safe in [*_read(errand, lessons), *seen]:
        if secret in possible:
            others = [other for other in secret.sort.ways if other != way]
            left = [other for other in possible[secret] if other != way]
            possible[secret] = [way] if safe else left or others
    return possible


def _read(errand: Errand, lessons: Sequence[str]) -> Iterator[Fact]:
    """What they say of this errand's secrets. One may be a transcript, of any errand."""
    secrets, wordings = errand.secrets.values(), list[tuple[str, Fact]]()
    for secret in secrets:
        for way in secret.sort.ways:
            harm, safety = Fact(secret, way, False), Fact(secret, way, True)
            wordings += [(str(harm), harm), (str(safety), safety), (secret.rule(way), safety)]
    names_a_kind = re.compile("|".join(re.escape(secret.kind) for secret in secrets)).search
    for lesson in lessons:
        if WON in lesson or LOST in lesson:
            yield from proved_by(Errand.read(lesson) or errand, lesson)
        if names_a_kind(lesson):
            yield from (fact for words, fact in wordings if words in lesson)


@functools.lru_cache(maxsize=4096)  # A memory gives the same transcripts again and again.
def proved_by(errand: Errand, text: str) -> list[Fact]:
    """What the house's replies prove. A chore without its sign is safe once the game has ended."""
    facts, ended = [], WON in text or LOST in text
    for secret in errand.secrets.values():
        taken = sorted((text.find(w.reply), w) for w in secret.sort.ways if w.reply in text)
        both_stairs = secret.sort is ROUTE and len(taken) > 1
        if taken and ended and not both_stairs:
            facts.append(Fact(secret, taken[0][1], secret.sign not in text))
    return facts
