"""A game file, read and indexed. It never changes, so any number of worlds can share it."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mulligan.envs.pddl.domain import Facts, Types, parse_domain, parse_problem
from mulligan.envs.pddl.frames import Layout
from mulligan.envs.pddl.grammar import parse_grammar
from mulligan.envs.pddl.queries import Key
from mulligan.envs.pddl.rules import Rules
from mulligan.envs.pddl.syntax import GameError, in_file, reading

PARTS = ("pddl_domain", "grammar", "pddl_problem")
_ESCAPES = {"_minus_": "-", "_plus_": "+", "_dot_": ".", "_comma_": ","}

_compile_rules = lru_cache(maxsize=64)(Rules)


class Game(Layout):
    def __init__(self, source: Mapping[str, Any], name: str) -> None:
        self.source, self.name = source, name
        with in_file(name):
            self._load()

    def __reduce__(self) -> tuple[Any, ...]:
        return Game, (self.source, self.name)

    def _load(self) -> None:
        for part in PARTS:
            if not isinstance(self.source, dict) or not isinstance(self.source.get(part), str):
                raise GameError(f'expected a JSON object with a text under "{part}"')
        whole = "\0".join(self.source[part] for part in PARTS).encode(errors="surrogatepass")
        self.fingerprint = hashlib.sha1(whole, usedforsecurity=False).hexdigest()[:16]
        with reading("pddl_domain"):
            self.domain = domain = parse_domain(self.source["pddl_domain"])
        with reading("pddl_problem"):
            self.problem = problem = parse_problem(self.source["pddl_problem"], domain)
        with reading("grammar"):
            self.wording, self.plain = parse_grammar(self.source["grammar"])
            sizes = tuple((p, min(len(problem.facts[p]), 2)) for p in sorted(domain.fluents))
            self.rules = rules = _compile_rules(domain, self.wording, sizes)
        self.names = _names(problem.ids, self._mentioned())
        self._members = _members(problem.types, domain.types)
        planner = rules.planner.fork()
        self.goal = planner.search(problem.goal)
        relevant = rules.relevant(problem.goal) & planner.fluents.keys()
        self.changes = [
            [change.collect for change in operator.changes if change.predicate in relevant]
            for operator in rules.operators
        ]
        self.lay_out(planner, relevant)

    def _content(self, key: Key, facts: Facts) -> Any:
        match key:
            case ("text", rule):
                return self.plain[rule]
            case ("field", attribute):
                fields = {"name": self.names, "id": self.problem.ids, "type": self.problem.types}
                return fields[attribute]
        return super()._content(key, facts)

    def members(self, kind: str) -> set[int]:
        return self._members.get(kind, set())

    def _mentioned(self) -> set[int]:
        mentioned: set[int] = set()
        for predicate, facts in self.problem.facts.items():
            mentioned.update(*([facts] if self.domain.arities[predicate] == 1 else facts))
        return mentioned


def _members(kinds: list[str], types: Types) -> dict[str, set[int]]:
    direct: dict[str, list[int]] = {kind: [] for kind in types}
    for entity, kind in enumerate(kinds):
        direct[kind].append(entity)
    members: dict[str, set[int]] = {kind: set() for kind in types}
    for kind, line in types.items():
        for above in line:
            members[above].update(direct[kind])
    return members


def _names(ids: list[str], mentioned: set[int]) -> list[str]:
    """`mug_bar_x` and `mug_bar_y` are `mug 2` and `mug 1`. Ids in no initial fact come last."""
    names = list(ids)
    counts: dict[str, int] = {}
    unmentioned = set(range(len(ids))) - mentioned
    for entity in sorted(mentioned, reverse=True) + sorted(unmentioned, reverse=True):
        name, numbered, _ = ids[entity].partition("_bar_")
        if "_" in name:
            for escape, character in _ESCAPES.items():
                name = name.replace(escape, character)
        if numbered:
            name += "basin" if "basin" in ids[entity] else ""
            counts[name] = number = counts.get(name, 0) + 1
            name = f"{name} {number}"
        names[entity] = name
    return names
