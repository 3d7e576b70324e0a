"""Oddhouse's rule-based player. It knows the sorts of secret, and not which ways were drawn.

It sees what a model would see, and nothing passes between episodes but the text of lessons.
"""

import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mulligan.envs.oddhouse.errands import Errand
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
        self._plan: list[tuple[str, str]] = []

    def act(self, view: Any) -> tuple[str, str]:
        """A command, and the thought behind it."""
        self._plan = self._plan or list(self._make_plan(_errand(view), view.lessons))
        return self._plan[len(view.history) % len(self._plan)]

    def reflect(self, episode: Any) -> str:
        errand = _errand(episode)
        seen = _shown(errand, "\n".join(step.observation for step in episode.steps))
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

    def _make_plan(self, errand: Errand, lessons: Sequence[str]) -> Iterator[tuple[str, str]]:
        possible = _possible(errand, lessons)
        chosen = {secret: self._rng.choice(ways) for secret, ways in possible.items()}
        for command, secret in errand.commands(chosen):
            if secret is None:
                yield command, ""
            elif len(possible[secret]) == 1:
                yield command, "My lessons leave only this way."
            else:
                yield command, f"I guess, among {len(possible[secret])} ways."


def _errand(game: Any) -> Errand:
    if errand := Errand.read(game.objective):
        return errand
    raise ValueError(f"This is no errand of Oddhouse: {game.objective}")


def _possible(
    errand: Errand, lessons: Sequence[str], seen: Sequence[Fact] = ()
) -> dict[Secret, list[Way]]:
    """The ways that may be safe. Where facts disagree the world has changed, and the later wins."""
    possible = {secret: list(secret.sort.ways) for secret in errand.secrets.values()}
    for secret, way, safe in [*(fact for text in lessons for fact in _read(errand, text)), *seen]:
        if secret in possible:
            others = [other for other in secret.sort.ways if other != way]
            left = [other for other in possible[secret] if other != way]
            possible[secret] = [way] if safe else left or others
    return possible


def _read(errand: Errand, lesson: str) -> Iterator[Fact]:
    """What a lesson says of this errand's secrets. It may be a transcript, of any errand."""
    yield from _shown(Errand.read(lesson) or errand, lesson)
    for secret in errand.secrets.values():
        for way in secret.sort.ways:
            if str(harm := Fact(secret, way, False)) in lesson:
                yield harm
            if str(safety := Fact(secret, way, True)) in lesson or secret.rule(way) in lesson:
                yield safety


def _shown(errand: Errand, text: str) -> list[Fact]:
    """What the house's replies prove. A chore without its sign is safe once the game has ended."""
    facts, ended = [], WON in text or LOST in text
    for secret in errand.secrets.values():
        taken = sorted((text.find(w.reply), w) for w in secret.sort.ways if w.reply in text)
        both_stairs = secret.sort is ROUTE and len(taken) > 1
        if taken and ended and not both_stairs:
            facts.append(Fact(secret, taken[0][1], secret.sign not in text))
    return facts
