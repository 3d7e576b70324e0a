"""Reading a game's grammar: each action's command and reply, and the rules they call on."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from mulligan.envs.pddl.syntax import MAX_NESTING, MAX_PARTS, GameError, show

_BLANK = re.compile(r"(?:\s+|#[^\n]*)*+")
_STATEMENT = re.compile(r'action\s+(?P<action>[\w/-]+)\s*\{|(?P<end>\})|(?P<field>\w+)\s*::\s*"')
_BLOCKS = ("grammar", "pddl")  # The fields in triple quotes. Nothing reads the second.
_VALUE_END = re.compile(r"\s*;")
_SYMBOL = re.compile(
    r"""(?P<open>\[(?=\{))? \{ (?P<body>[^{}|]+) (?:\|(?P<query>[^{}|]+))? \} (?(open)\])
    | \#(?P<rule>[\w()/!<>\-\s,.]+)\#
    | "(?P<quoted>[^;|"<>\[\]\#{}]*)"
    | (?P<plain>[^{\["\#]+|\[(?!\{)|["\#])""",
    re.VERBOSE,
)
_OPERAND = re.compile(r"""'[^'\\]*'|"[^"\\]*"|\w+(?:\.\w+)?|\S""")
_PREDICATE = re.compile(r"\s*(!?)([\w/-]+)\s*\(([^()]*)\)\s*")
_PLACEHOLDER = re.compile(r"\s*([\w'-]+)\s*(?::\s*([\w/-]+)\s*)?")
# What `x.attribute` gives where it is the same for all entities.
_CONSTANT = {"indefinite": "a", "definite": "the", "noun": "", "adj": "", "desc": ""}

Alternatives: TypeAlias = tuple[tuple[str, str], ...]  # Each a condition and a text.


class Field(NamedTuple):
    variable: str
    attribute: str  # name, id or type


class Call(NamedTuple):
    rule: str


class Pattern(NamedTuple):
    """One `predicate(variable:type, ...)` of a condition."""

    predicate: str
    variables: tuple[tuple[str, str], ...]


class Each(NamedTuple):
    """`{body | query}`, or `[{body | query}]` for a list with separators."""

    body: tuple["Piece", ...]
    query: tuple[Pattern, ...]
    listed: bool


Piece: TypeAlias = str | Field | Call | Each


class Wording(NamedTuple):
    """What games of one release have in common. Rules of plain text, like the task, stay out."""

    actions: tuple[tuple[str, str, str], ...]  # Name, command template and reply.
    rules: tuple[tuple[str, Alternatives], ...]
    plain: frozenset[str]


def parse_grammar(text: str) -> tuple[Wording, dict[str, str]]:
    """The wording, and the text of each plain rule."""
    actions: dict[str, dict[str, str]] = {}
    rules: dict[str, Alternatives] = {}
    for action, field, value in _statements(text):
        if field == "grammar":
            rules.update(_rules(value))
        elif action:
            actions.setdefault(action, {})[field] = value
    for action, fields in actions.items():
        if missing := {"template", "feedback"} - fields.keys():
            raise GameError(f"the action {action} has no {min(missing)}")
    plain = {
        name: alternatives[0][1].lstrip()
        for name, alternatives in rules.items()
        if alternatives and not alternatives[0][0] and not re.search('[{#"]', alternatives[0][1])
    }
    return Wording(
        tuple((name, fields["template"], fields["feedback"]) for name, fields in actions.items()),
        tuple(rule for rule in rules.items() if rule[0] not in plain),
        frozenset(plain),
    ), plain


def _statements(text: str) -> Iterator[tuple[str, str, str]]:
    """Each `field :: "value";` with the action that it stands in, if any."""
    position, action = 0, ""
    while (blank := _BLANK.match(text, position)) and (position := blank.end()) < len(text):
        match = _STATEMENT.match(text, position)
        fields = ("template", "feedback", *_BLOCKS) if action else ("grammar",)
        if match and match["end" if action else "action"]:
            position, action = match.end(), (match["action"] or "").lower()
        elif match and match["field"] in fields:
            quote = '"""' if match["field"] in _BLOCKS else '"'
            start = match.end() - 1 + len(quote)
            end = text.find(quote, start)
            opened = text.startswith(quote, match.end() - 1)
            if not opened or end < 0 or not (after := _VALUE_END.match(text, end + len(quote))):
                raise _fault(text, position, f"{match['field']} :: {quote}...{quote};")
            yield action, match["field"], text[start:end]
            position = after.end()
        else:
            expected = "template, feedback, grammar or }" if action else "action or grammar"
            raise _fault(text, position, expected)
    if action:
        raise GameError(f"the action {action} is never closed with }}")


def _fault(text: str, position: int, expected: str) -> GameError:
    line = text.count("\n", 0, position) + 1
    return GameError(f"line {line}: expected {expected} at {text[position : position + 30]!r}")


def load_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)  # People type real line breaks into long strings.
    except ValueError as error:
        raise GameError(f"not valid JSON: {error}") from None
    except RecursionError:
        raise GameError("the JSON nests too deeply") from None


@lru_cache(maxsize=64)
def _rules(block: str) -> dict[str, Alternatives]:
    data = load_json(re.sub(r"\n[ \t]*#[^\n]*", "\n", block))
    if not isinstance(data, dict):
        raise GameError("a grammar block must be a JSON object of rules")
    return {name: _alternatives(name, listed) for name, listed in data.items()}


def _alternatives(name: str, listed: Any) -> Alternatives:
    alternatives = []
    for each in listed if isinstance(listed, list) else [None]:
        fields = each if isinstance(each, dict) else {}
        condition, text = fields.get("condition") or "", fields.get("rhs")
        if not isinstance(condition, str) or not isinstance(text, str):
            shape = '[{"condition": TEXT, "rhs": TEXT}, ...]'
            raise GameError(f"the rule {show(name)!r} must look like {shape}")
        alternatives.append((condition, text))
    return tuple(alternatives)


def parse_text(text: str) -> tuple[Piece, ...]:
    pieces: list[Piece] = []
    text, position = text.lstrip(), 0
    while position < len(text):
        if not (match := _SYMBOL.match(text, position)):
            raise GameError(f"a bracket is not closed in {show(text[position:])!r}")
        position = match.end()
        if match["rule"]:
            pieces.append(Call(match["rule"]))
        elif not match["body"]:
            pieces.append(match["plain"] or match["quoted"])
        elif match["query"]:
            query = parse_query(match["query"])
            pieces.append(Each(_expression(match["body"]), query, bool(match["open"])))
        else:
            pieces += _expression(match["body"])
    if len(pieces) > MAX_PARTS:
        raise GameError(f"a text has more parts than the limit of {MAX_PARTS}")
    return tuple(pieces)


def parse_query(text: str) -> tuple[Pattern, ...]:
    patterns = []
    if text.count("(") + text.count(",") > MAX_PARTS // 2:
        raise GameError(f"a condition has more parts than the limit of {MAX_PARTS // 2}")
    for part in text.split("&"):
        match = _PREDICATE.fullmatch(part)
        listed = match[3].split(",") if match and match[3].strip() else []
        names = [name for each in listed if (name := _PLACEHOLDER.fullmatch(each))]
        if not match or len(names) < len(listed):
            raise GameError(f"expected predicate(variable:type, ...), got {show(part.strip())!r}")
        variables = tuple((f"?{name[1]}", name[2] or name[1]) for name in names)
        patterns.append(Pattern(("not_" if match[1] else "") + match[2], variables))
    return tuple(patterns)


def _expression(text: str) -> tuple[Piece, ...]:
    """`#rule#`, or attributes and strings joined by `+` and `or`. It is never run as Python."""
    if call := re.fullmatch(r"\s*#([^#]+)#\s*", text):
        return (Call(call[1]),)
    words = _OPERAND.findall(text)[::-1]
    try:
        pieces = _first_filled(words, 0)
        if not words:
            return pieces
    except (IndexError, ValueError):
        pass
    raise GameError(
        f"the expression {{{show(text)}}} is not supported: use x.name, x.id, x.type, "
        "x.indefinite, x.definite, 'text', + and or"
    )


def _first_filled(words: list[str], depth: int) -> tuple[Piece, ...]:
    # A field is never empty, so `or` is settled here and not in play.
    choices = [list(_operand(words, depth))]
    while words and words[-1] in ("+", "or"):
        if words.pop() == "or":
            choices.append([])
        choices[-1] += _operand(words, depth)
    return tuple(next(filter(any, choices), ()))


def _operand(words: list[str], depth: int) -> tuple[Piece, ...]:
    word = words.pop()
    variable, _, attribute = word.partition(".")
    if word == "(" and depth < MAX_NESTING:
        pieces = _first_filled(words, depth + 1)
        if words.pop() == ")":
            return pieces
    elif word[0] in "'\"" and len(word) > 1:
        return (word[1:-1],)
    elif attribute in _CONSTANT or word == "None":
        return (_CONSTANT.get(attribute, ""),)
    elif variable.isidentifier() and attribute in ("", "name", "id", "type"):
        return (Field(f"?{variable}", attribute or "name"),)
    raise ValueError(word)
