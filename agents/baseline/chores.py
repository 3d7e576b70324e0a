"""Plays households and ALFWorld: search, treat, deliver.

Nothing about homes is built in: not where things are kept, nor what cleans, heats or cools.
"""

import random
import re
from collections.abc import Sequence

from mulligan.agents.baseline.explorer import Explorer, sentences
from mulligan.agents.protocols import Move

_NAME = r"\b[a-z]+ \d+\b"
_CONTENTS = re.compile(rf"({_NAME})(?:, |(?: is open)?\. (?:In it|Inside), )you see ([^.]*)")
_TASK = re.compile(
    r"(?:put|find|clean|heat|cool|look at|examine) (?:(?:an?|some|the|two) )?"
    r"(?:(?:clean|hot|cool) )?(\w+) (?:and put \w+ )?(in|on|under|with) (?:(?:an?|the) )?(\w+)\.?$"
)
_TREATMENTS = {"clean": "clean", "hot": "heat", "heat": "heat", "cool": "cool"}


class Chores(Explorer):
    def __init__(self, objective: str) -> None:
        super().__init__(objective)
        task = _TASK.search(objective.strip())
        assert task
        self.wanted, link, self.target = task.groups()
        words = task[0].split()
        self.count = 2 if "two" in words else 1
        self.treatment = next((_TREATMENTS[word] for word in words if word in _TREATMENTS), None)
        self.lamp = self.target if link in ("under", "with") else None
        self.kinds = [self.wanted, self.lamp] if self.lamp else [self.wanted]
        self.places: list[str] = []
        self.found: dict[str, str] = {}  # Each useful thing's place at the start, as far as known.
        self.ruled_out: set[str] = set()
        self.hints: list[tuple[str, str]] = []  # A kind of thing, and a kind of place.
        self.appliance = ""  # The place where the treatment can be given.
        self.no_appliance: set[str] = set()
        self.at = ""
        self.searched: set[str] = set()  # In this episode.
        self.carried_to: set[str] = set()
        self.delivered: dict[str, str] = {}
        self.held: str | None = None
        self.treated = False

    @staticmethod
    def suits(objective: str, intro: str) -> bool:
        return bool(_TASK.search(objective.strip()) and re.search(f"you see an? {_NAME}", intro))

    def read(self, lesson: str) -> None:
        super().read(lesson)
        self.hints += re.findall(r"(\w+) was found at an? (\w+)", lesson)
        for thing, place in re.findall(rf"({_NAME}) is at (?:the )?({_NAME})", lesson):
            if _kind(thing) in self.kinds:
                self.found[thing] = place
                self.ruled_out.add(place)  # For anything else.
        for kinds, places in re.findall(r"There is no ([a-z ]+?) at ([^.]*)", lesson):
            if set(self.kinds) <= set(kinds.split()):
                self.ruled_out.update(re.findall(_NAME, places))
        for place in re.findall(rf"I can {self.treatment} the \w+ with the ({_NAME})", lesson):
            self.appliance = place
        for places in re.findall(rf"I cannot {self.treatment} the \w+ at ([^.]*)", lesson):
            self.no_appliance.update(re.findall(_NAME, places))
        for place, listed in _CONTENTS.findall(lesson):
            self._note(place, re.findall(_NAME, listed))

    def observe(self, action: str | None, text: str) -> None:
        super().observe(action, text)
        if action is None:
            self.places = list(dict.fromkeys(re.findall(_NAME, text)))
        for place, listed in _CONTENTS.findall(text):
            if place not in self.searched:
                self.searched.add(place)
                things = re.findall(_NAME, listed)
                self.misled |= any(p == place and t not in things for t, p in self.found.items())
                self._note(place, things)
        if taken := re.search(rf"You pick up the ({_NAME})", text):
            self.held, self.treated = taken[1], False
        elif left := re.search(rf"You (?:put|move) the ({_NAME}) \S+ the ({_NAME})", text):
            self.held, self.delivered[left[1]] = None, left[2]
        if treated := re.search(rf"You {self.treatment} the {_NAME} \w+ the ({_NAME})", text):
            self.treated, self.appliance = True, treated[1]
        if action and action.startswith("go to "):
            if self.held and self.treatment and not self.treated:
                self.carried_to.add(self.at)
            self.at = action.removeprefix("go to ")

    def choose(self, admissible: Sequence[str], rng: random.Random) -> Move:
        if not self.held:
            takes = [c for c in admissible if re.match(rf"take {self.wanted} \d+ from", c)]
            takes = [c for c in takes if not set(re.findall(_NAME, c)) & {*self.delivered.values()}]
            move = Move(takes[0], f"Here is the {self.wanted}.") if takes else None
            move = move or self._search(self.wanted, admissible, rng)
        elif self.lamp:
            uses = [c for c in admissible if c.startswith(f"use {self.lamp} ")]
            move = Move(uses[0], "The lamp is here.") if uses else None
            move = move or self._search(self.lamp, admissible, rng)
        elif self.treatment and not self.treated:
            move = self._treat(admissible, rng)
        else:
            move = self._deliver(admissible)
        return move or super().choose(admissible, rng)

    def _treat(self, admissible: Sequence[str], rng: random.Random) -> Move | None:
        for command in admissible:
            if command.startswith(f"{self.treatment} {self.held} "):
                return Move(command, f"I can {self.treatment} it here.")
        left = [p for p in self.places if f"go to {p}" in admissible and p not in self.carried_to]
        if not left:
            return None
        place = min(left, key=lambda p: (p != self.appliance, p in self.no_appliance, rng.random()))
        return Move(f"go to {place}", f"Perhaps I can {self.treatment} it at the {place}.")

    def _deliver(self, admissible: Sequence[str]) -> Move | None:
        place = next(iter(self.delivered.values()), rf"{self.target} \d+")
        put = rf"(?:put|move) {self.held} \S+ {place}"
        for pattern in (put, f"open {place}", f"go to {place}"):
            if command := next((c for c in admissible if re.fullmatch(pattern, c)), None):
                return Move(command, f"The {self.held} belongs at the {self.target}.")
        return None

    def _search(self, kind: str, admissible: Sequence[str], rng: random.Random) -> Move | None:
        known = {p for t, p in self.found.items() if _kind(t) == kind and t not in self.delivered}
        known -= set(self.delivered.values())
        usual = [place for thing, place in self.hints if thing == kind]
        # Places that share a spot are opened or examined without going there.
        reach: dict[str, str] = {}
        offered = set(admissible)
        for verb in ("go to", "examine", "open"):
            reach |= {p: f"{verb} {p}" for p in self.places if f"{verb} {p}" in offered}

        def rank(place: str) -> tuple[float, ...]:
            hint = usual.index(_kind(place)) if _kind(place) in usual else len(usual)
            is_far = reach[place].startswith("go to")
            return (place not in known, place in self.ruled_out, is_far, hint, rng.random())

        again = {place for place in known if "examine" not in reach.get(place, "")}
        left = [place for place in reach if place not in self.searched or place in again]
        if not left:
            return None
        place = min(left, key=rank)
        why = f"I know of a {kind} at" if place in known else f"A {kind} may be at"
        return Move(reach[place], f"{why} the {place}.")

    def _note(self, place: str, things: list[str]) -> None:
        useful = [thing for thing in things if _kind(thing) in self.kinds]
        for thing in useful:
            self.found.setdefault(thing, place)
        if not useful:
            self.ruled_out.add(place)

    def _missing(self) -> list[str]:
        seen = [_kind(thing) for thing in self.found]
        return [kind for kind in self.kinds if seen.count(kind) < self.count]

    def shortfall(self) -> str:
        if missing := self._missing():
            second = "second " if any(_kind(thing) in missing for thing in self.found) else ""
            return f"before finding the {second}{' and the '.join(missing)}"
        if self.treatment and not self.appliance:
            return f"before finding where to {self.treatment} the {self.wanted}"
        return "after searching for too long"

    def knowledge(self) -> str:
        facts = [f"The {thing} is at the {place}" for thing, place in self.found.items()]
        if self._missing() and (empty := self.ruled_out - set(self.found.values())):
            facts.append(f"There is no {' or '.join(self.kinds)} at {_listed(empty)}")
        if self.appliance:
            facts.append(f"I can {self.treatment} the {self.wanted} with the {self.appliance}")
        elif useless := self.no_appliance | self.carried_to:
            facts.append(f"I cannot {self.treatment} the {self.wanted} at {_listed(useless)}")
        return sentences(facts)

    def plan(self) -> str:
        first = [(t, p) for t, p in self.found.items() if _kind(t) == self.wanted][: self.count]
        moves = [f"go to {place}, take {thing}" for thing, place in first]
        if self._missing():
            known = self.ruled_out | set(self.found.values())
            kinds = dict.fromkeys(_kind(place) for place in self.places if place not in known)
            moves.append(f"search the places that are left ({', '.join(kinds) or 'all again'})")
        if self.treatment:
            how = f"with the {self.appliance}" if self.appliance else "wherever that is possible"
            moves.append(f"{self.treatment} it {how}")
        ending = "use" if self.lamp else f"bring {'both' if self.count > 1 else 'it'} to"
        return ", ".join([*moves, f"then {ending} the {self.target}"])

    def generalities(self) -> list[str]:
        return [
            f"{_a(_kind(thing)).capitalize()} was found at {_a(_kind(place))}."
            for thing, place in self.found.items()
        ]


def _kind(name: str) -> str:
    return name.split()[0]


def _listed(places: set[str]) -> str:
    return ", ".join(sorted(places, key=lambda name: (name.partition(" ")[0], len(name), name)))


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
