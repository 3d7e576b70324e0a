"""Turning a grammar's texts into functions of a frame."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from mulligan.envs.pddl import grammar
from mulligan.envs.pddl.domain import Domain
from mulligan.envs.pddl.formulas import NEVER, Atom, Formula, Not, all_of, predicates, terms
from mulligan.envs.pddl.grammar import Call, Each, Field, Pattern, Piece, Wording
from mulligan.envs.pddl.queries import WORK, Frame, Link, Planner, overworked
from mulligan.envs.pddl.syntax import MAX_NESTING, MAX_RULES, GameError, reading, show

Write: TypeAlias = Callable[[Frame], str]
Bound: TypeAlias = frozenset[tuple[str, str]]  # The variables that have a value, with their types.

_LIST_WORDS = {"list_empty": "nothing", "list_separator": ", ", "list_last_separator": ", and "}


class Text(NamedTuple):
    write: Write
    reads: frozenset[str] = frozenset()  # The variables and predicates that it depends on.


class Writer:
    """Compiles only the rules that play can reach; published games have faults in the others."""

    def __init__(self, domain: Domain, wording: Wording, planner: Planner) -> None:
        self.domain, self.planner = domain, planner
        self.rules, self.plain = dict(wording.rules), wording.plain
        self.done: dict[tuple[str, Bound], tuple[Text, int]] = {}  # Each with its height.
        self.calling: list[str] = []
        self.deepest = 0

    def text(self, source: str, bound: Bound) -> Text:
        return self._sequence(grammar.parse_text(source), bound)

    def rule(self, name: str, bound: Bound) -> Text:
        if name in self.plain:
            slot = self.planner.slot("text", name)
            return Text(lambda frame: frame[slot])
        if name not in self.rules:
            if name in _LIST_WORDS:
                return Text(lambda _: _LIST_WORDS[name])
            raise GameError(f"there is no rule named {show(name)!r}")
        depth, deepest = len(self.calling), self.deepest
        if (name, bound) not in self.done and depth < MAX_NESTING:
            if name in self.calling:
                raise GameError(f"the rule {show(name)!r} calls itself")
            if len(self.done) >= MAX_RULES:
                raise GameError(f"more rules than the limit of {MAX_RULES:,}")
            self.calling.append(name)
            self.deepest = depth + 1
            self.done[name, bound] = self._first_match(name, bound), self.deepest - depth
            self.calling.pop()
        text, height = self.done.get((name, bound), (None, 1))
        self.deepest = max(deepest, depth + height)
        if text is None or self.deepest > MAX_NESTING:
            raise GameError(f"rules call each other deeper than the limit of {MAX_NESTING}")
        return text

    def _first_match(self, name: str, bound: Bound) -> Text:
        choices: list[tuple[Link, Write]] = []
        reads: set[str] = set()
        otherwise = _no_match(name)
        for condition, source in self.rules[name]:
            with reading(f"rule {show(name)!r}"):
                query = grammar.parse_query(condition) if condition else ()
                formula, new = self._query(query, bound)
                if formula == NEVER:
                    continue
                text = self.text(source, bound)
            reads |= text.reads | predicates(formula) | terms(formula)
            if not condition:
                otherwise = text.write
                break
            choices.append((self.planner.search(formula, new.items()), text.write))

        def write(frame: Frame) -> str:
            frame[WORK] -= len(choices)
            for holds, chosen in choices:
                if holds(frame):
                    return chosen(frame)
            return otherwise(frame)

        return Text(write if choices else otherwise, frozenset(reads))

    def _query(self, patterns: Iterable[Pattern], bound: Bound) -> tuple[Formula, dict[str, str]]:
        """A condition as a formula, and its new variables in the order that sorts its matches."""
        parts: list[Formula] = []
        new: dict[str, str] = {}
        types, arities, known = self.domain.types, self.domain.arities, dict(bound)
        for predicate, variables in patterns:
            parts.append(Atom(predicate, tuple(name for name, _ in variables)))
            arity = arities.get(predicate, arities.get(predicate.removeprefix("not_")))
            if len(variables) != arity:
                parts.append(NEVER)  # Grammars outlive the predicates of their domains.
            for name, kind in variables:
                if name not in known:
                    if known:  # No two variables stand for one entity.
                        parts.append(Not(Atom("=", (name, *sorted(known)))))
                    untyped = kind not in types and kind == name[1:]
                    known[name] = new[name] = "object" if untyped else kind
                elif kind in types and kind not in types.get(known[name], ()):
                    parts.append(Atom(f"- {kind}", (name,)))
        return all_of(parts), new

    def _sequence(self, pieces: Sequence[Piece], bound: Bound) -> Text:
        literals = [""]
        symbols = [piece for piece in pieces if not isinstance(piece, str)]
        for piece in pieces:
            if isinstance(piece, str):
                literals[-1] += piece
            else:
                literals.append("")
        texts = [self._piece(symbol, bound) for symbol in symbols]
        if literals == ["", ""]:
            return texts[0]
        fields = [self._slots(symbol) for symbol in symbols if isinstance(symbol, Field)]
        if len(fields) == len(symbols) <= 2:
            return Text(_fill_in(literals, fields), _reads(texts))
        start = literals[0]
        rest = [(text.write, after) for text, after in zip(texts, literals[1:], strict=True)]

        def write(frame: Frame) -> str:
            text = start
            for part, after in rest:
                written = part(frame) + after
                frame[WORK] -= len(written) + 1
                if frame[WORK] < 0:
                    raise overworked()
                text += written
            return text

        return Text(write, _reads(texts))

    def _piece(self, piece: Field | Call | Each, bound: Bound) -> Text:
        if isinstance(piece, Call):
            return self.rule(piece.rule, bound)
        if isinstance(piece, Each):
            return self._each(piece, bound)
        if piece.variable not in dict(bound):
            raise GameError(
                f"{piece.variable[1:]} stands for nothing here: a text knows the action's "
                "parameters, in lower case, and the variables of a list's own condition"
            )
        table, slot = self._slots(piece)
        return Text(lambda frame: frame[table][frame[slot]], frozenset([piece.variable]))

    def _slots(self, field: Field) -> tuple[int, int]:
        slot = self.planner.slot
        return slot("field", field.attribute), slot("term", field.variable)

    def _each(self, each: Each, bound: Bound) -> Text:
        formula, new = self._query(each.query, bound)
        body = self._sequence(each.body, bound.union(new.items()))
        words = [self.rule(name, bound) for name in _LIST_WORDS if each.listed]
        slots = self.planner.terms(new)
        matches = self.planner.gather(formula, new.items(), self.planner.getter(new))
        join = _listing(*(word.write for word in words)) if words else _run_on
        write_item = body.write

        def write(frame: Frame) -> str:
            items = []
            for match in matches(frame):
                if len(slots) == 1:
                    frame[slots[0]] = match
                else:
                    for slot, entity in zip(slots, match, strict=True):
                        frame[slot] = entity
                items.append(write_item(frame))
                frame[WORK] -= len(items[-1])
            if frame[WORK] < 0:
                raise overworked()
            return join(items, frame)

        return Text(write, _reads([body, *words]).union(predicates(formula), terms(formula)))


def _reads(texts: Iterable[Text]) -> frozenset[str]:
    return frozenset[str]().union(*(text.reads for text in texts))


def _fill_in(literals: list[str], fields: list[tuple[int, int]]) -> Write:
    """A text with up to two names, as nearly every command and list item is, without a loop."""
    match literals, fields:
        case [a, b], [(table, x)]:
            return lambda frame: f"{a}{frame[table][frame[x]]}{b}"
        case [a, b, c], [(table, x), (other, y)]:
            return lambda frame: f"{a}{frame[table][frame[x]]}{b}{frame[other][frame[y]]}{c}"
    return lambda _: literals[0]


def _run_on(items: list[str], _: Frame) -> str:
    return "".join(items)


def _listing(empty: Write, comma: Write, last: Write) -> Callable[[list[str], Frame], str]:
    def join(items: list[str], frame: Frame) -> str:
        if len(items) < 2:
            return items[0] if items else empty(frame)
        separator = comma(frame)
        frame[WORK] -= len(separator) * len(items)
        if frame[WORK] < 0:
            raise overworked()
        return separator.join(items[:-1]) + last(frame) + items[-1]

    return join


def _no_match(name: str) -> Write:
    def write(_: Frame) -> str:
        raise GameError(f"no alternative of the rule {name!r} holds: add one without a condition")

    return write
