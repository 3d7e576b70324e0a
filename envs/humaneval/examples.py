"""The worked examples in a problem's docstring, which come in a dozen notations."""

import ast
import contextlib
import re

_ARROW = re.compile(r"\s*(?:#\s*)?(?:=+>|->|➞|==?|(?:should )?returns?)\s*")
_FAULTS = (SyntaxError, ValueError, TypeError, MemoryError, RecursionError)


def find_examples(prompt: str, name: str) -> list[tuple[str, str]]:
    """Pairs of an expression that calls the function and the literal that it should equal."""
    lines = [line.strip() for line in prompt.split("\n")]
    found = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not (call := re.search(rf"\b{re.escape(name)}\(", line)) or len(line) > 2000:
            continue
        source = line.removeprefix(">>>").strip()
        if line.startswith(">>>") and _is_expression(source) and (value := _literal(following)):
            found.append((source, value))
        elif example := _on_one_line(line[call.start() :], name):
            found.append(example)
    return list(dict.fromkeys(found))


def contradicts(example: tuple[str, str], test: str) -> bool:
    """Whether a line of the hidden test expects another value of the same call."""
    arguments, value = _literal("(" + example[0].partition("(")[2]), ast.literal_eval(example[1])
    for line in re.findall(r"assert candidate\(.*", test):
        with contextlib.suppress(*_FAULTS):
            match ast.parse(line).body:
                case [ast.Assert(ast.Compare(call, [ast.Eq()], [wanted]))]:
                    same = _literal(ast.unparse(call).removeprefix("candidate")) == arguments
                    if arguments and same and ast.literal_eval(wanted) != value:
                        return True
    return False


def _on_one_line(text: str, name: str) -> tuple[str, str] | None:
    for bracket in re.finditer(r"\)", text):
        call, arrow = text[: bracket.end()], _ARROW.match(text, bracket.end())
        if arrow and _literal(call.removeprefix(name)):
            value = _literal(text[arrow.end() :].removesuffix("."))
            return (call, value) if value else None
    return None


def _literal(text: str) -> str | None:
    try:
        return repr(ast.literal_eval({"true": "True", "false": "False"}.get(text, text)))
    except _FAULTS:
        return None


def _is_expression(text: str) -> bool:
    try:
        ast.parse(text, mode="eval")
    except _FAULTS:
        return False
    return True
