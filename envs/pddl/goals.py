"""A goal's conditions in words."""

import re
from collections.abc import Mapping

from mulligan.envs.pddl import formulas
from mulligan.envs.pddl.formulas import And, Atom, Exists, Formula, Not, Or, Variables, predicates
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.queries import WORK, Planner
from mulligan.envs.pddl.syntax import MAX_WORK, in_file
from mulligan.envs.pddl.world import World


def unmet(world: World, phrases: Mapping[str, str]) -> list[str]:
    """The conditions that cannot hold along with those before them, properties before places.

    So a hot egg in hand and a cold one on the shelf leave "the egg is on the shelf" unmet.
    """
    game = world.game
    variables, parts = formulas.flatten(game.problem.goal)
    facts = game.problem.facts | world.facts()

    def holds(conditions: list[Formula]) -> bool:
        planner = Planner(game.rules.planner.fluents)
        groups = formulas.linked(conditions)
        searches = [planner.search(_closed(group, variables)) for group in groups]
        frame = game.fill(planner, facts)
        frame[WORK] = MAX_WORK
        with in_file(game.name):
            return all(search(frame) for search in searches)

    def rank(part: Formula) -> tuple[int, int]:
        return len(formulas.terms(part)), -sum(len(facts.get(p, ())) for p in predicates(part))

    fixed = [part for part in parts if not predicates(part) & game.domain.fluents]
    met = list(fixed) if holds(fixed) else []
    missing = []
    for part in sorted((part for part in parts if part not in met), key=rank):
        if holds([*met, part]):
            met.append(part)
        else:
            missing.append(part)
    words = _Words(game, phrases, variables, fixed)
    return [words.sentence(part) for part in missing]


def describe(game: Game) -> str:
    variables, parts = formulas.flatten(game.problem.goal)
    return _Words(game, {}, variables, []).sentence(And(tuple(parts)))


def _closed(parts: list[Formula], variables: Variables) -> Formula:
    body = formulas.all_of(parts)
    used = formulas.terms(body)
    return Exists(tuple((name, kind) for name, kind in variables if name in used), body)


class _Words:
    def __init__(
        self, game: Game, phrases: Mapping[str, str], variables: Variables, fixed: list[Formula]
    ) -> None:
        self.game, self.phrases = game, phrases
        # `(objectType ?o AppleType)` says more about ?o than its type does.
        kinds = dict(variables)
        for part in fixed:
            match part:
                case Atom(predicate, (name, kind)) if predicate != "=" and kind[0] != "?":
                    if name in kinds:
                        kinds[name] = re.sub(r"(?<=.)[-_]?(type|kind)$", "", kind)
        self.nouns: dict[str, str] = {}
        for name, kind in kinds.items():
            distinct = any(
                Not(Atom("=", pair)) in fixed
                for other in self.nouns
                for pair in ((name, other), (other, name))
                if kinds[other] == kind
            )
            self.nouns[name] = f"another {kind}" if distinct else f"the {kind}"

    def sentence(self, formula: Formula) -> str:
        match formula:
            case Not(body):
                return f"not ({self.sentence(body)})"
            case And(parts):
                return " and ".join(map(self.sentence, parts))
            case Or(parts):
                return f"({' or '.join(map(self.sentence, parts))})"
            case Exists(variables, body):
                self.nouns |= {name: f"some {kind}" for name, kind in variables}
                return self.sentence(body)
        entities = self.game.problem.entities
        nouns = [self.nouns.get(term) or self.game.names[entities[term]] for term in formula.terms]
        if formula.predicate in self.phrases and nouns:
            # A game may give the predicate fewer arguments than its phrase names.
            return self.phrases[formula.predicate].format(*nouns, nouns[-1], nouns[-1])
        verb = "is" if formula.predicate == "=" else re.sub("[-_]", " ", formula.predicate)
        verb = verb if re.match(r"(is|has)\b|\S+s\b", verb) or not nouns else f"is {verb}"
        return " ".join([*nouns[:1], verb, ", ".join(nouns[1:])]).strip()
