"""The forms in which a reply may give its move. Each stage finds one form, or gives None."""

import itertools
import json
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mulligan.agents.reply.commands import BOX, MAX_ACTION, Listed, inside, reads_as_command, tidy
from mulligan.agents.reply.labels import ACTION, OBSERVATION, THINK_TURN, THOUGHT, thought_in
from mulligan.agents.reply.marks import ANSWER_CLOSES, ANSWER_OPENS

MOST_LABELS, MOST_CHARACTERS = 50, 50_000  # No more are searched for a move.
_FENCED = re.compile(
    r"(?:^[ \t]{0,12}|(?<=[:.!]) ?)```[\w+-]{0,20}[ \t]*\n"
    r'((?:(?>""".*?""")|.)*?)'  # A docstring may hold a fence of its own.
    r"(?:^[ \t]{0,12}```|\Z)",
    re.M | re.S,
)
_ONLY_OPENS = re.compile(rf" *(?:```\w*|\$\$|\\\[|{ANSWER_OPENS.pattern}) *")
_OUTPUT = re.compile(r"\s*```(?:text|output|console|bash|sh)\b|[^\n]*\n\s*>>>")
_PARAMETER = re.compile(r'<parameter(?:=| name=")(\w+)"?>([^<]*)')
_CODE = re.compile(r"def \w+\(|import \w|from [\w.]+ import |class \w")
_FUNCTION = re.compile(r"(?:^ {0,12}|[:.!] )def \w+\(|^[ \t]{0,24}return\b", re.M)
_DEFINITION = re.compile(
    r"^(?:@.*\n)?(?:(?:def|class) (\w+)|(\w+)(?::[^=\n]+)? = |(?:from \S+ )?import (.+))"
    r".*(?:\n+[ \t)\]}].*)*",
    re.M,
)
_BINDS = re.compile(r"^def .*|\bfor [\w, ]{1,80}? in |^[ \t]{1,40}[\w, ]{1,80} = ", re.M)
_REMARKS = re.compile(r'"""[^"]*"""|#.*')


class Found(NamedTuple):
    thought: str
    action: str  # Empty if the form is there, and holds none.
    end: int  # Where the move ends in the text.


Stage = Callable[[str, Listed], Found | None]


def first_found(order: Iterable[Stage], text: str, listed: Listed) -> Found | None:
    return next(filter(None, (stage(text, listed) for stage in order)), None)


def json_object(text: str, listed: Listed) -> Found | None:
    found = json_block(text, listed)
    return found and found._replace(action=tidy(found.action, listed))


def tagged_parameter(text: str, listed: Listed) -> Found | None:
    """A tool call in the tags of Qwen and others, which the server left in the text."""
    given = {found[1]: found for found in reversed([*_PARAMETER.finditer(text)])}
    if not (command := given.get("command")):
        return None
    thought = given["thought"][2].strip() if "thought" in given else ""
    return Found(thought, tidy(command[2], listed), command.end())


def labelled_line(text: str, listed: Listed) -> Found | None:
    """A plain label at the start of a line outranks one in passing, as in "my last Action: ..."."""
    every = ACTION.finditer(text, 0, _before_inventions(text, listed))
    labels = itertools.islice(every, MOST_LABELS)
    for label in sorted(labels, key=lambda label: not label["plain"]):
        line, length = _after_label(text[label.end() : label.end() + 2 * MAX_ACTION])
        if not THINK_TURN.match(line):
            before = ANSWER_OPENS.sub("", text[: label.start()])
            return Found(thought_in(before), tidy(line, listed), label.end() + length)
    return None


def boxed_answer(text: str, listed: Listed) -> Found | None:
    """The last box, as gyms that train on boxes take it."""
    first = BOX.search(text, 0, MOST_CHARACTERS)
    if not first or text.partition("\n")[0].strip().lower() in listed:
        return None
    made_up = OBSERVATION.search(text, first.end())
    *_, box = BOX.finditer(text, 0, made_up.start() if made_up else MOST_CHARACTERS)
    before, said = text[: box.start()], inside(box).strip()
    # Some models box their whole reply.
    if inner := first_found([json_object, labelled_line, bare_line], said, listed):
        return Found(thought_in(f"{before}\n{inner.thought}"), inner.action, box.end())
    is_prose = "\n" in said or said.endswith((".", "!", "?"))
    return Found(thought_in(before), "" if is_prose else tidy(said, listed), box.end())


def bare_line(text: str, listed: Listed) -> Found | None:
    if not (found := _first_command(text, listed)):
        return None
    line, action = found
    return Found(thought_in(text[: line.start()]), action, line.end())


def json_block(text: str, listed: Listed) -> Found | None:
    """An object with an action, or a tool call that the server left in the text."""
    start = text.find("{")
    if start < 0 or ACTION.search(text, 0, start) or re.search(r"^def ", text[:start], re.M):
        return None
    try:
        record, end = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    name = "action"
    if record.get("name") == "act" and isinstance(given := record.get("arguments"), dict):
        record, name = given, "command"
    fields = {key.lower(): value for key, value in record.items() if isinstance(value, str)}
    if (action := fields.get(name)) is None:
        return None
    return Found(fields.get("thought", fields.get("reasoning", "")).strip(), action, end)


def bare_code(text: str, listed: Listed) -> Found | None:
    return Found("", text, len(text)) if _CODE.match(text) and not _FENCED.search(text) else None


def labelled_block(text: str, listed: Listed) -> Found | None:
    fences = [block.span() for block in _FENCED.finditer(text)]
    for label in ACTION.finditer(text):
        if not any(start < label.start() < end for start, end in fences):
            found = _blocks(text, label.start(), len(text) - len(text[label.end() :].lstrip(" ")))
            above = fenced_block(text[: label.start()], listed)
            if above and _FUNCTION.search(above.action) and not _is_code(text[label.end() :]):
                return above._replace(end=found.end)  # As in "Action: submit the code above".
            return found._replace(action=_with_helpers(found.action, above.action if above else ""))
    return None


def tagged_block(text: str, listed: Listed) -> Found | None:
    tag = ANSWER_OPENS.search(text)
    before = text[: tag.start()] if tag else ""
    if not tag or before[-1:].strip() or "```" in before:  # Else it may be a part of the code.
        return None
    said = ANSWER_CLOSES.split(text[tag.end() :])[0]
    inner = first_found([json_block, bare_code, labelled_block], said.strip(), listed)
    inner = inner or _blocks(said, 0, 0)
    thought = thought_in(f"{ACTION.split(before)[0]}\n{inner.thought}")
    return Found(thought, inner.action, tag.end() + len(said))


def fenced_block(text: str, listed: Listed) -> Found | None:
    fence = _FENCED.search(text)
    return fence and _blocks(text, fence.start(), fence.start())


def code_in_prose(text: str, listed: Listed) -> Found | None:
    """With no label and no fence, only the env can tell the sentences from the code."""
    return _blocks(text, 0, 0) if _FUNCTION.search(text, 0, MOST_CHARACTERS) else None


def _blocks(text: str, thought_ends: int, start: int) -> Found:
    """The fenced blocks from `start` on, less those that show output. With none, the plain text."""
    rest, blocks, end = text[start:], list[str](), 0
    for block in _FENCED.finditer(rest):
        if OBSERVATION.search(rest, end, block.start()):
            break
        if not (blocks and _OUTPUT.match(block[0])):
            blocks.append(textwrap.dedent(block[1]).strip("\n"))
        end = block.end()
    plain = _before_closing_tag(OBSERVATION.split(rest)[0])
    action = "\n\n".join(blocks) or textwrap.dedent(plain).strip()
    return Found(thought_in(text[:thought_ends]), action, start + (end or len(plain)))


def _with_helpers(code: str, above: str) -> str:
    """The code, after the definitions `above` that it uses and lacks. Drafts and tests stay out."""
    spare = [*_DEFINITION.finditer(above, 0, MOST_CHARACTERS)][-MOST_LABELS:]
    # A variable may be a formula or an example of a local, and a bare body shows no parameters.
    local = set(re.findall(r"\w+", " ".join(_BINDS.findall(code, 0, MOST_CHARACTERS))))
    has_def = re.search(r"^def ", code, re.M)
    spare = [found for found in spare if not found[2] or (has_def and found[2] not in local)]
    taken: list[re.Match[str]] = []
    while True:
        whole = "\n\n".join([*(found[0] for found in spare if found in taken), code])
        defined = set().union(*map(_names_defined, _DEFINITION.finditer(whole)))
        lacking = set(re.findall(r"(?<![\w.])\w+", _REMARKS.sub("", whole))) - defined
        if not (wanted := [f for f in spare if f not in taken and _names_defined(f) & lacking]):
            return whole
        taken.append(wanted[-1])  # The last version of a helper is the one that is meant.


def _names_defined(definition: re.Match[str]) -> set[str]:
    return set(re.findall(r"\w+", definition[1] or definition[2] or definition[3])) - {"as"}


def _is_code(text: str) -> bool:
    return "```" in text or bool(re.search(r"\b(?:def|return|lambda)\b", text))


def _before_inventions(text: str, listed: Listed) -> int:
    """Where the model, having moved, starts to write the world's answer."""
    label, bare = ACTION.search(text), _first_command(text, listed)
    moves = [found.start() for found in (label, bare and bare[0]) if found]
    made_up = OBSERVATION.search(text, min(moves, default=0))
    return made_up.start() if made_up else len(text)


def _after_label(rest: str) -> tuple[str, int]:
    """The action, on the label's line or the next and perhaps in a fence, and where it ends."""
    every = re.finditer(r"^.*$", OBSERVATION.split(rest)[0], re.MULTILINE)
    lines = [m for m in every if m[0].strip(" *_") and not _ONLY_OPENS.fullmatch(m[0])]
    line = _before_closing_tag(lines[0][0]).strip() if lines else ""
    if not lines or (THOUGHT.match(line) and not THINK_TURN.match(line)):
        return "", 0
    if len(lines) > 1 and (argument := re.match(r"action input:(.*)", lines[1][0], re.I)):
        return f"{line} {tidy(argument[1], {})}", lines[1].end()
    return line, lines[0].end()


def _before_closing_tag(text: str) -> str:
    return ANSWER_CLOSES.split(text.partition("</action>")[0])[0]


def _first_command(text: str, listed: Listed) -> tuple[re.Match[str], str] | None:
    """The first line with no label that reads as a command."""
    for line in re.finditer(r"^.*\w.*$", text[:MOST_CHARACTERS], re.MULTILINE):
        raw = line[0].strip()
        in_list = re.match(r"(?:[-*\u2022]|\d+[.)]) ", raw) and "\n" in text  # Options, or a plan.
        if in_list or re.fullmatch(r"```\w*", raw) or THOUGHT.match(raw) or ACTION.search(raw):
            continue
        action = tidy(raw, listed)
        if action.lower() in listed or reads_as_command(action, raw):
            return line, action
    return None
