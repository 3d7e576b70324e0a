"""What a player reads: the rules, the goal and the facts, in the user's phrases or plain ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from mulligan.envs.pddl import formulas
from mulligan.envs.pddl.domain import Action, Facts
from mulligan.envs.pddl.formulas import ALWAYS, And, Atom, Effect, Exists, Formula, Not, Or
from mulligan.envs.planning.game import Game
from mulligan.envs.planning.standard import conjuncts
from mulligan.envs.planning.typed_lists import all_kinds
from mulligan.inputs import InputError, read_toml, unknown

Names = Mapping[str, str]  # What to call each variable.

GOAL, FALSE = "Make all of this true: ", "it is false that "
STATE, NEW_FACTS, LOST_FACTS = "True now: ", "Now true: ", "No longer true: "

MAX_PHRASE = 200  # Characters.

_PLACE = re.compile(r"\{ *([0-9]+) *\}")
_PREPOSITIONS = frozenset("at in on of to by from with near under over above below inside".split())

_RULES = """\
This is a planning puzzle, won as soon as every part of the objective holds at once. The first \
observation lists the objects and all that is true. What it does not list is false. {later}

A command is one of the names below and then its objects, in the order shown, with single spaces \
and no other words. Put an object for each word in capitals. One object may stand for several of \
them. A command works only if all that it needs is true, and changes only what is listed for it. \
A fact that it makes both false and true ends up true."""
_LATER = {
    "state": "Each later one lists all that is true then, except the facts that never change.",
    "changes": "Each later one says what has changed.",
}
_CONDITIONAL = ' Every "if" is judged before the command changes anything.'


class Words:
    def __init__(self, game: Game, phrases: Mapping[str, str]) -> None:
        self._game, self.phrases = game, phrases

    def instructions(self, observe: str) -> str:
        actions = self._game.domain.actions
        conditional = any(e.condition != ALWAYS for action in actions for e in action.effects)
        rules = _RULES.format(later=_LATER[observe]) + (_CONDITIONAL if conditional else "")
        return "\n\n".join([rules, *map(self._action, actions)])

    def objective(self) -> str:
        return f"{GOAL}{self.conditions(conjuncts(self._game.problem.goal), {})}."

    def intro(self) -> str:
        domain, problem = self._game.domain, self._game.problem
        objects: dict[str, list[str]] = {}
        for name, declared in zip(problem.ids, problem.types, strict=True):
            kinds = [kind for kind in all_kinds(declared, domain.types) if kind != "object"]
            also = f" (also {', '.join(kinds[1:])})" if len(kinds) > 1 else ""
            objects.setdefault(f" of type {kinds[0]}{also}" if kinds else "", []).append(name)
        lines = [f"Objects{kinds}: {', '.join(names)}." for kinds, names in sorted(objects.items())]
        fixed = {name: facts for name, facts in problem.facts.items() if name not in domain.fluents}
        lines += self._paragraph("Always true: ", fixed)
        return "\n".join([*lines, self.state({p: problem.facts[p] for p in domain.fluents})])

    def state(self, facts: Facts) -> str:
        return "".join(self._paragraph(STATE, facts)) or "No fact that can change is true now."

    def changes(self, before: Facts, after: Facts) -> str:
        lines = self._paragraph(NEW_FACTS, {p: after[p] - before[p] for p in after})
        lines += self._paragraph(LOST_FACTS, {p: before[p] - after[p] for p in after})
        return "\n".join(lines) or "That works, and changes nothing."

    def conditions(self, parts: Iterable[Formula], names: Names, joint: str = "; ") -> str:
        return joint.join(self.condition(part, names) for part in parts)

    def condition(self, formula: Formula, names: Names) -> str:
        match formula:
            case And(parts):
                return f"({self.conditions(parts, names, '; and ') or 'true'})"
            case Or(parts):
                return f"({self.conditions(parts, names, '; or ') or 'false'})"
            case Exists(variables, body):
                names, listed = _declare(variables, names, "some")
                return f"for {listed}, {self.condition(body, names)}"
            case Not(Exists(variables, body)):
                names, listed = _declare(variables, names, "every")
                return f"for {listed}, {self.condition(formulas.negate(body), names)}"
            case Not(Atom("=", (one, other))):
                return f"{names.get(one, one)} is not {names.get(other, other)}"
            case Not(body):
                return FALSE + self.condition(body, names)
        nouns = [names.get(term, term) for term in formula.terms]
        return sentence(formula.predicate, nouns, self.phrases)

    def _action(self, action: Action) -> str:
        names, _ = _declare(action.parameters, {}, "")
        lines = [usage(action)]
        if typed := [f"{names[v]} is any {k}" for v, k in action.parameters if k != "object"]:
            lines.append(f"Types: {'; '.join(typed)}.")
        needs = self.conditions(conjuncts(action.precondition), names)
        lines.append(f"Needs: {needs or 'nothing'}.")
        plain_first = sorted(action.effects, key=lambda e: _when(e) != ((), ALWAYS))
        for (variables, condition), effects in groupby(plain_first, key=_when):
            lines += self._effects(variables, condition, list(effects), names)
        return "\n  ".join(lines)

    def _effects(
        self, variables: formulas.Variables, condition: Formula, effects: list[Effect], names: Names
    ) -> list[str]:
        names, listed = _declare(variables, names, "every")
        lines = [
            f"Makes {value}: {self.conditions(atoms, names)}."
            for value, holds in (("true", True), ("false", False))
            if (atoms := [effect.atom for effect in effects if effect.holds is holds])
        ]
        given = [f"for {listed}"] if variables else []
        given += [f"if {self.condition(condition, names)}"] if condition != ALWAYS else []
        if not given:
            return lines
        heading = ", ".join(given)
        return [f"{heading[0].upper()}{heading[1:]}:", *(f"  {line}" for line in lines)]

    def _paragraph(self, title: str, facts: Facts) -> list[str]:
        """One line, or none if no fact holds."""
        ids, said = self._game.problem.ids, []
        for predicate, arity in self._game.domain.arities.items():
            for fact in sorted(facts.get(predicate, ())):
                nouns = [ids[entity] for entity in ([fact] if arity == 1 else fact)]
                said.append(sentence(predicate, nouns, self.phrases))
        return [f"{title}{'; '.join(said)}."] if said else []


def read_phrases(file: Path, arities: Mapping[str, int]) -> dict[str, str]:
    """A phrase must name every argument and be like no other, or it would hide the state."""
    phrases: dict[str, str] = {}
    for key, text in read_toml(file, limit_mb=1).items():
        if not isinstance(text, str) or not text.strip(" ."):
            raise InputError(
                f'{file}: {key} is not a phrase. Write lines like on = "{{0}} is on {{1}}".'
            )
        if (name := key.lower()) not in arities:
            raise unknown(f"predicate in {file}:", key, arities)
        if len(text) > MAX_PHRASE:
            raise InputError(f"{file}: {key} is over the limit of {MAX_PHRASE} characters.")
        if {*map(int, _PLACE.findall(text))} != {*range(arities[name])}:
            places = " and ".join(f"{{{n}}}" for n in range(arities[name])) or "no {number}"
            raise InputError(
                f"{file}: {key} takes {arities[name]} argument(s), so its phrase must hold "
                f"{places}. Got {text!r}."
            )
        phrase = " ".join(text.split()).rstrip(" .")
        if name in phrases or phrase in phrases.values():
            raise InputError(f"{file}: {key} repeats a predicate or a phrase. Give each its own.")
        phrases[name] = phrase
    return phrases


def sentence(predicate: str, nouns: Sequence[str], phrases: Mapping[str, str]) -> str:
    if predicate in phrases:
        return _PLACE.sub(lambda place: nouns[int(place[1])], phrases[predicate])
    words = re.split("[-_]", predicate)
    match nouns:
        case []:
            return f"{predicate} is true"
        case [one, other] if predicate == "=":
            return f"{one} is {other}"
        case [one, other] if words[-1] in _PREPOSITIONS and words[0] != "is":
            return f"{one} is {predicate} {other}"
        # "a is holding" and "a is at" would say the wrong thing.
        case [one] if len(words) == 1 and not re.search("ing$|^(at|in|is|has|have)$", predicate):
            return f"{one} is {predicate}"
    listed = " and ".join(filter(None, [", ".join(nouns[:-1]), nouns[-1]]))
    return f"{predicate} is true of {listed}"


def usage(action: Action) -> str:
    """As in `stack X Y`."""
    return " ".join([action.name, *_declare(action.parameters, {}, "")[0].values()])


def _when(effect: Effect) -> tuple[formulas.Variables, Formula]:
    return effect.variables, effect.condition


def _declare(variables: formulas.Variables, outer: Names, quantifier: str) -> tuple[Names, str]:
    """Names for new variables, unlike any object's or outer variable's, and their introduction."""
    names = dict(outer)
    for variable, _ in variables:
        name = variable[1:].partition(" ")[0].upper()  # The reader numbers quantified variables.
        name = name if name != name.lower() else f"V{name}"
        while name in names.values():
            name += "'"
        names[variable] = name
    listed = " and ".join(f"{quantifier} {kind} {names[variable]}" for variable, kind in variables)
    return names, listed
