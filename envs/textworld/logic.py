"""Follows a TextWorld game's facts beside the Z-machine, for what its text does not say.

TextWorld's own tracker needs seconds and over 100 MB in every process that plays. This one reads
the same rules as plain data, and the tests hold it to the same admissible commands.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.envs.base import short_hash

Atom = tuple[str, ...]  # A predicate and its arguments.
Binding = dict[str, str]

_PLAYER, _INVENTORY = "P", "I"


class Logic:
    def __init__(self, game: dict[str, Any]) -> None:
        self._names: dict[str, str] = game["names"]
        self._kinds = {kind: set(things) for kind, things in game["kinds"].items()}
        self._rules = [rule | {"needs": _join_order(rule["needs"])} for rule in game["rules"]]
        self._facts: set[Atom] = set(map(tuple, game["facts"]))
        # A goal stays reached once any one of its ways has held.
        self._goals: list[list[list[Atom]]] = [
            [list(map(tuple, way)) for way in goal] for goal in game["goals"]
        ]
        self.commands: list[str] = [rule["command"] for rule in self._rules]
        self._survey()

    @property
    def room(self) -> str:
        return next((self._names[f[2]] for f in self._facts if f[:2] == ("at", _PLAYER)), "")

    def follow(self, event: str) -> None:
        """Apply the rule that the Z-machine reports it has carried out, if there is one."""
        matches = [a for a in self._actions if _plain(self._say("event", *a)) == _plain(event)]
        if matches:
            rule, binding = max(matches, key=lambda action: len(action[0]["needs"]))
            if rule["removes"] or rule["adds"]:
                self._facts -= {_ground(atom, binding) for atom in rule["removes"]}
                self._facts |= {_ground(atom, binding) for atom in rule["adds"]}
                self._survey()

    def unmet(self) -> list[str]:
        missing = ([[f for f in way if f not in self._facts] for way in g] for g in self._goals)
        return list(dict.fromkeys(self._words(f) for ways in missing for f in min(ways, key=len)))

    def _survey(self) -> None:
        facts = sorted(self._facts)
        self._index: dict[tuple[Any, ...], list[Atom]] = defaultdict(list)
        for fact in facts:
            self._index[fact[:1]].append(fact)
            for place in range(1, len(fact)):
                self._index[fact[0], place, fact[place]].append(fact)
        given = {_PLAYER: _PLAYER, _INVENTORY: _INVENTORY}
        self._actions = [(r, b) for r in self._rules for b in self._bind(r, r["needs"], given)]
        self._goals = [g for g in self._goals if not any(map(self._facts.issuperset, g))]
        self.admissible = sorted({self._say("command", *action) for action in self._actions})
        self.state = short_hash(repr((facts, self._goals)))

    def _bind(self, rule: Any, needs: Sequence[Atom], bound: Binding) -> Iterator[Binding]:
        """Every way to fill the rule's slots with distinct things so that its needs hold."""
        if needs:
            name, *slots = needs[0]
            keys: list[Any] = [(name, at, bound[s]) for at, s in enumerate(slots, 1) if s in bound]
            facts = min((self._index.get(key, []) for key in keys or [(name,)]), key=len)
            options = [zip(slots, f[1:], strict=True) for f in facts if len(f) == len(needs[0])]
        elif free := [slot for slot in rule["kinds"] if slot not in bound]:
            things = sorted(self._kinds[rule["kinds"][free[0]]])
            options = [zip(free[:1], [thing], strict=True) for thing in things]
        else:
            yield bound
            return
        for pairs in options:
            wider = dict(bound)
            for slot, thing in pairs:
                fits = thing in self._kinds[rule["kinds"][slot]] and thing not in wider.values()
                if slot not in wider and fits:
                    wider[slot] = thing
                if wider.get(slot) != thing:
                    break
            else:
                yield from self._bind(rule, needs[1:], wider)

    def _say(self, what: str, rule: Any, binding: Binding) -> str:
        return str(rule[what].format_map({s: self._names[t] for s, t in binding.items()}))

    def _words(self, fact: Atom) -> str:
        things = [f"the {self._names.get(thing) or thing}" for thing in fact[1:]]
        match fact:
            case ("at", "P", _):
                return f"you are in {things[1]}"
            case ("in", _, "I"):
                return f"you hold {things[0]}"
            case ("at", _, _):
                return f"{things[0]} is in {things[1]}"
            case ("in" | "on" as word, _, _):
                return f"{things[0]} is {word} {things[1]}"
            case (quality, _):
                return f"{things[0]} is {quality.replace('_', ' ')}"
        return f"{fact[0].replace('_', ' ')} holds of {' and '.join(things)}"


def _join_order(needs: Sequence[Atom]) -> list[Atom]:
    """Start from the player, and go on to whatever has the fewest slots still open."""
    known, left, order = {_PLAYER, _INVENTORY}, list(needs), []
    while left:
        best = min(left, key=lambda atom: (known.isdisjoint(atom[1:]), len({*atom[1:]} - known)))
        left.remove(best)
        order.append(best)
        known.update(best[1:])
    return order


def _ground(atom: Atom, binding: Binding) -> Atom:
    return (atom[0], *(binding[slot] for slot in atom[1:]))


def _plain(event: str) -> list[str]:
    return [word for word in event.lower().split() if word != "the"]
