"""The frames that searches read: filling one from a problem, and keeping it right in play."""

import hashlib
from bisect import insort
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from mulligan.envs.pddl.domain import Domain, Fact, Facts, Problem
from mulligan.envs.pddl.queries import Frame, Key, Planner, Range, pick
from mulligan.inputs import InputError


class Index(NamedTuple):
    """A slot that maps the known arguments of a predicate's facts to the rest, in sorted order."""

    slot: int
    key: Callable[[Fact], Any]
    rest: Callable[[Fact], Any]


class Layout:
    """A problem's first frame. A subclass reads the problem, and says what each type holds."""

    name: str  # For messages.
    domain: Domain
    problem: Problem
    fingerprint: str

    def __deepcopy__(self, memo: object) -> "Layout":
        return self  # It never changes.

    def fault(self, cause: object) -> InputError:
        return InputError(f"{self.name}: {cause}.")

    def members(self, kind: str) -> set[int]:
        raise NotImplementedError

    def lay_out(self, planner: Planner, changing: Iterable[str]) -> None:
        """Make the frame, once every search has asked the planner for its slots."""
        # Where a world keeps each predicate that changes: its facts' slot, and its indexes.
        self.tables: dict[str, tuple[int, list[Index]]] = {
            predicate: (planner.slot("facts", predicate), []) for predicate in sorted(changing)
        }
        for key, slot in planner.slots.items():
            match key:
                case ("index", predicate, given) if predicate in self.tables:
                    _, indexes = self.tables[predicate]
                    indexes.append(Index(slot, *self._split(predicate, given)))
        self.frame = self.fill(planner, self.problem.facts)

    def fill(self, planner: Planner, facts: Facts) -> Frame:
        """A frame with what the planner's slots ask for."""
        return [self._content(key, facts) for key in planner.slots]

    def _content(self, key: Key, facts: Facts) -> Any:
        match key:
            case ("term", name):
                return self.problem.entities.get(name, None if name[0] == "?" else -1)
            case ("constant", value):
                return value
            case ("facts", predicate):
                return self._facts(predicate, facts)
            case ("index", predicate, given):
                return _index(self._facts(predicate, facts), *self._split(predicate, given))
            case ("range", known):
                return self._range(known)
        return None

    def _facts(self, predicate: str, facts: Facts) -> set[Fact]:
        if predicate.startswith("- "):
            return self.members(predicate[2:])
        return facts.get(predicate, set())

    def _split(self, predicate: str, given: tuple[int, ...]) -> tuple[Any, Any]:
        arities = self.domain.arities
        arity = arities.get(predicate) or arities.get(predicate.removeprefix("not_"), 1)
        if arity == 1:
            return pick(()), lambda entity: entity
        return pick(given), pick([i for i in range(arity) if i not in given])

    def _range(self, known: Range) -> set[int]:
        members = self.members(known.type)
        for atom in known.facts:
            facts = self._facts(atom.predicate, self.problem.facts)
            if len(atom.terms) > 1:
                fixed = [i for i, name in enumerate(atom.terms) if name[0] != "?"]
                key, rest = self._split(atom.predicate, tuple(fixed))
                wanted = key([self.problem.entities.get(name) for name in atom.terms])
                facts = {rest(fact) for fact in facts if key(fact) == wanted}
            members = members & facts
        return members


class Situation:
    """Starts as the game does, or with other `facts` for the predicates that change."""

    def __init__(self, game: Layout, facts: Facts | None = None) -> None:
        self.game = game
        self._frame = frame = list(game.frame)
        self._digest = int(game.fingerprint, 16)
        for predicate, (slot, indexes) in game.tables.items():
            frame[slot] = set(frame[slot])
            for index in indexes:
                frame[index.slot] = dict(frame[index.slot])
            if facts:
                wanted = facts[predicate]
                self._apply((fact in wanted, predicate, fact) for fact in frame[slot] ^ wanted)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game, self.facts())

    def facts(self) -> dict[str, set[Fact]]:
        """What holds now of the predicates that change and matter."""
        return {name: set(self._frame[slot]) for name, (slot, _) in self.game.tables.items()}

    def _apply(self, changes: Iterable[tuple[bool, str, Fact]]) -> None:
        """Make each fact true or false, in order."""
        frame, tables = self._frame, self.game.tables
        for holds, predicate, fact in changes:
            facts, indexes = tables[predicate]
            if (fact in frame[facts]) is holds:
                continue
            self._digest ^= _digest(predicate, fact)
            frame[facts] ^= {fact}
            for slot, key_of, rest_of in indexes:
                index, key = frame[slot], key_of(fact)
                # A new list, since the game's own index holds the old one.
                index[key] = entries = [*index.get(key, ())]
                if holds:
                    insort(entries, rest_of(fact))
                else:
                    entries.remove(rest_of(fact))


def _index(facts: Iterable[Fact], key: Any, rest: Any) -> dict[Any, list[Any]]:
    index: dict[Any, list[Any]] = {}
    for fact in sorted(facts):
        index.setdefault(key(fact), []).append(rest(fact))
    return index


@lru_cache(maxsize=1 << 14)
def _digest(predicate: str, fact: Fact) -> int:
    return int.from_bytes(hashlib.blake2s(ascii((predicate, fact)).encode()).digest()[:8])
