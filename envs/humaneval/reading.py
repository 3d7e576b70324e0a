"""From a submission's text to its statements, without the sentences around them.

It is joined with judge.py into one program, so it imports nothing of ours.
"""

import ast
import keyword
import re
import textwrap
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mulligan.envs.humaneval.channel import Mismatch

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)

_STARTS_A_STATEMENT = re.compile(
    r"""[@#)\]}]|[rbf]?(?:\"\"\"|''')
    | (?:async|def|class|import|from|assert|return|raise|if|elif|else|for|while|try|except|with)\b
    """,
    re.VERBOSE,
)
_STARTS_AS_CODE = re.compile(
    _STARTS_A_STATEMENT.pattern
    + r"""
    | [\w.]+ (?:\[.*\])? (?:,\ *\w+)* (?::\ *[\w.]+(?:\[.*\])?)? \ * [-+*/%|&]? = (?![=>])
    | [\w.]+ \( (?:[^)]*|.*\)) $""",
    re.VERBOSE,
)
_ENDS_AS_A_SENTENCE = re.compile(r"(?!.*(?:#|\"\"\"|''')).*[.!?]")
# Code never has two names side by side, as "if you want" does.
_NAME = rf"\b(?!(?:{'|'.join(keyword.kwlist)})\b)[a-z]+"
_RUNS_ON_IN_WORDS = re.compile(rf"(?!def |assert )[a-z]+ [^#'\"(]*{_NAME} {_NAME}(?![\w(\[])")


def read_submission(code: str, prompt: str, name: str) -> list[ast.stmt]:
    """It is a whole function, or the body that the prompt lacks."""
    lines = code.split("\n")
    is_all_code = bool(parsed(textwrap.dedent(code)))
    said = ((n, line.strip()) for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
    first = next((n for n, line in said if is_all_code or opens_code(line, name)), 0)
    lines = [re.sub(rf"^\w[^#=]*[:.!] +(?=def {name}\()", "", lines[first]), *lines[first + 1 :]]
    margin = lines[0].removesuffix(lines[0].lstrip())
    flush = [line.removeprefix(margin) for line in lines]
    has_def = any(re.match(rf"def {name}\b", line) for line in flush)
    if has_def and not compiles("\n".join(flush)):
        flush = without_quotations(flush, prompt)
    may_be_body = not has_def and re.search(r"\breturn\b", code)
    fault: Exception = Mismatch(f"does not define {name}")
    try:
        whole = parse_around_prose(flush, first, name, lambda text: "\n" * first + text)
        if any(binds(statement, name) for statement in whole):
            return whole
    except SyntaxError as error:
        fault = error
    head = prompt.rstrip() + "\n"
    as_a_body: list[Callable[[str], str]] = [
        lambda text: head + text,
        lambda text: head + textwrap.indent(text, "    "),
        lambda text: head + "    " + text,  # Its first line was stripped.
    ]
    for complete in as_a_body if may_be_body else []:
        try:
            body = parse_around_prose(lines, head.count("\n"), name, complete)
        except SyntaxError:
            continue
        if returns(body, name):
            return body
    raise fault


def parse_around_prose(
    lines: list[str], offset: int, name: str, complete: Callable[[str], str]
) -> list[ast.stmt]:
    """Blank each paragraph that Python trips over, unless it is code: broken code must fail."""
    lines = list(lines)
    while True:
        source = complete("\n".join(lines))
        try:
            compile(source, "submission", "exec", dont_inherit=True)
        except SyntaxError as error:
            at = (error.lineno or 0) - offset - 1
            starts = [n for n, line in enumerate(lines) if line[:1].strip()]
            start = max((n for n in starts if n <= at), default=None)
            if start is None:
                raise
            end = min((n for n in starts if n > start), default=len(lines))
            paragraph, lines[start:end] = lines[start:end], [""] * (end - start)
            text, helper = "\n".join(paragraph), re.match(r"def (?!test)(\w+)", paragraph[0])
            if helper and helper[1] != name and not compiles(text):  # It fails only if called.
                lines[start] = f"def {helper[1]}(*a, **k): raise SyntaxError({str(error)!r})"
            elif not (
                is_prose(paragraph[0].rstrip())
                or is_formula(text)
                or is_broken_alternative(text, "\n".join(lines), name)
            ):
                raise
        else:
            return [statement for statement in ast.parse(source).body if not is_chat(statement)]


def is_broken_alternative(paragraph: str, rest: str, name: str) -> bool:
    """A version of the function, or of its last line, beside another that is more than a stub."""
    is_version = re.match(rf"def {name}\b|{name} *=|return\b", paragraph)
    other = re.search(
        rf"^def {name}\b(?:.|\n(?=[\s)]))*?(?:^ +|^\t+|: )(?:return|yield)\b", rest, re.M
    )
    return bool(is_version and other) and not compiles(paragraph)


def without_quotations(lines: list[str], prompt: str) -> list[str]:
    """Blank each paragraph that cannot run and only repeats lines, as explanations do."""

    def said_in(text: str) -> set[str]:
        return {line.partition("#")[0].strip() for line in text.split("\n")} - {"", "..."}

    paragraphs = re.split(r"(?<=\n\n)(?=\S)", "\n".join(lines))
    counts = Counter(line for text in (prompt, *paragraphs) for line in said_in(text))
    for n, text in enumerate(paragraphs):
        is_repeated = all(counts[line] > 1 for line in said_in(text))
        if is_repeated and not re.search("\"\"\"|'''", text) and not compiles(text):
            counts.subtract(said_in(text))
            paragraphs[n] = "\n" * text.count("\n")
    return "".join(paragraphs).split("\n")


def compiles(text: str) -> bool:
    try:
        compile(text, "submission", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def is_formula(paragraph: str) -> bool:
    """Of a line that is not Python, such as "Time = O(n), space = O(1)"."""
    unclosed = sum(map(paragraph.count, "([{")) - sum(map(paragraph.count, ")]}"))
    return not (unclosed or "\n" in paragraph.strip() or _STARTS_A_STATEMENT.match(paragraph))


def opens_code(line: str, name: str) -> bool:
    if statements := parsed(line):
        return not all(map(is_chat, statements))
    return not is_prose(line) or bool(re.search(rf"[:.!] +def {name}\(.*:$", line))


def parsed(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):
        return []


def is_prose(line: str) -> bool:
    in_words = _ENDS_AS_A_SENTENCE.fullmatch(line) or _RUNS_ON_IN_WORDS.match(line)
    return bool(in_words) or not _STARTS_AS_CODE.match(line)


def is_chat(statement: ast.stmt) -> bool:
    """Words that happen to be Python, as are "Done", "That is all" and "Time: O(n)"."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    words = r"[-~].*|[^\W\d][\w ,-]*|\([\w ,]+\)|\w+ is .*"
    return isinstance(statement, ast.Expr) and bool(re.fullmatch(words, ast.unparse(statement)))


def returns(body: list[ast.stmt], name: str) -> bool:
    """Whether the function itself, and not just a helper inside it, has a return statement."""
    functions = [s for s in body if isinstance(s, ast.FunctionDef) and s.name == name]
    own = [s for function in functions for s in function.body if not isinstance(s, DEFINITIONS)]
    return any(isinstance(node, ast.Return) for statement in own for node in ast.walk(statement))


def binds(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.Assign):
        return any(ast.unparse(t).partition(".")[0] == name for t in statement.targets)
    if isinstance(statement, ast.AnnAssign):
        return ast.unparse(statement.target) == name
    return isinstance(statement, ast.FunctionDef) and statement.name == name
