"""Finds the thought and the first action in whatever a model wrote."""

import itertools
import json
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

MAX_ACTION = 2000  # Characters on one line; anything longer is prose.

_FLAGS = re.IGNORECASE | re.MULTILINE
_THINK = "(?:think|thinking|reasoning|seed:think)"
_THINK_OPEN = re.compile(rf"<{_THINK}>|\[THINK\]|<\|channel\|>analysis", _FLAGS)
_THINK_CLOSE = re.compile(rf"</{_THINK}>|\[/THINK\]|<\|channel\|>final<\|message\|>", _FLAGS)
_END_TOKEN = re.compile(r"<\|(?:\w{0,12}end\w{0,12}|eot_id|return|im_start)\|>|<end_of_turn>|</s>")
_LEAD = r"^[ \t>#*_`\-\d.)]{0,12}"  # Markdown and numbering before a label.
_COLON = r" ?\d{0,4}[*_ ]{0,3}[:\uff1a][*_]{0,3}"
_ACTION = re.compile(
    rf"{_LEAD}(?:(?:my|next|final|first) ){{0,2}}(?:action|act|command){_COLON}"
    rf"|^#{{1,4}} ?action ?$|^\*\*action\*\* ?$|(?<=[ \t])\*{{0,2}}(?-i:Action|ACTION){_COLON}"
    r"|<action>",
    _FLAGS,
)
_PLAIN_LABEL = re.compile(rf"{_LEAD}action{_COLON}", _FLAGS)
_THOUGHT = re.compile(rf"{_LEAD}(?:thought|think|reasoning){_COLON}|</?thought>", _FLAGS)
_THINK_TURN = re.compile(r"^[ \t>]{0,12}(?:action: ?)?think ?[:\[]", _FLAGS)
_OBSERVATION = re.compile(
    rf"{_LEAD}(?:observation|obs){_COLON}|(?<=[ \t])(?-i:Observation){_COLON}|<observation>", _FLAGS
)
_ECHO = re.compile(r"<observation>[^<]*(?:</observation>|$)", re.IGNORECASE)
_FENCED = re.compile(r"^[ \t]{0,12}```[\w+-]{0,20}[ \t]*\n(.*?)(?:^[ \t]{0,12}```|\Z)", re.M | re.S)
_NO_ACTION = {"", "none", "n/a", "null", "no action", "one action"}
_CHATTER = re.compile(
    r"(?:i|i'\w+|ok|okay|sure|yes|no|let|let's|lets|the|this|that|it|you|we|here|now|hmm+|um|so|"
    r"well|sorry|thanks?|hello|hi|alright|great|there|nothing|as|my)\b",
    re.IGNORECASE,
)
_VERB = re.compile(
    r"(?:go|take|put|move|open|close|look|examine|use|heat|cool|clean|slice|dice|chop|cook|eat|"
    r"drink|drop|insert|lock|unlock|prepare|read|inventory|wait|pick|place|turn|focus|pour|mix|"
    r"activate|deactivate|connect|teleport|search|lookup|finish|north|south|east|west)\b",
    re.IGNORECASE,
)


class Parsed(NamedTuple):
    thought: str
    action: str  # Empty if there is none.


def has_thinking(text: str) -> bool:
    return bool(_THINK_OPEN.search(text) or _THINK_CLOSE.search(text))


def without_thinking(text: str) -> str:
    """Drop think blocks. Some chat templates swallow the opening tag, and a cap the closing one."""
    answer, *closed_later = _THINK_CLOSE.split(text)
    if closed_later:
        before = _THINK_OPEN.split(answer)[0] if _THINK_OPEN.search(answer) else ""
        answer = before + "".join(_THINK_OPEN.split(part)[0] for part in closed_later)
    return _END_TOKEN.split(_THINK_OPEN.split(answer)[0])[0].strip()


def parse_reply(text: str, admissible: Sequence[str] = (), multiline: bool = False) -> Parsed:
    """The first action and the thought before it. What the model made up after it is dropped.

    Without an action, the thought is kept only from a ReAct-style `think:` turn.
    """
    text = re.sub(r"\r\n?", "\n", without_thinking(text))
    commands = {command.lower(): command for command in admissible}
    if found := _from_json(text):
        return found if multiline else Parsed(found.thought, _tidy(found.action, commands))
    found = _from_blocks(text) if multiline else _from_lines(text, commands)
    if found.action:
        return found
    return Parsed(_thought(text.partition("\n")[0]) if _THINK_TURN.match(text) else "", "")


def _from_json(text: str) -> Parsed | None:
    start = text.find("{")
    if start < 0 or _ACTION.search(text, 0, start) or re.search(r"^def ", text[:start], re.M):
        return None
    try:
        record, _ = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    fields = {key.lower(): value for key, value in record.items() if isinstance(value, str)}
    if "action" not in fields:
        return None
    return Parsed(fields.get("thought", fields.get("reasoning", "")).strip(), fields["action"])


def _from_blocks(text: str) -> Parsed:
    fence = _FENCED.search(text)
    if not fence and re.match(r"def \w+\(|import \w|from [\w.]+ import |class \w", text):
        return Parsed("", text)
    spans = [block.span() for block in _FENCED.finditer(text)]
    labels = (m for m in _ACTION.finditer(text) if not any(a < m.start() < b for a, b in spans))
    if label := next(labels, None):
        before, rest = text[: label.start()], text[label.end() :].lstrip(" ")
    elif fence:
        before, rest = text[: fence.start()], text[fence.start() :]
    else:
        return Parsed("", "")
    blocks: list[str] = []
    end = 0
    for block in _FENCED.finditer(rest):
        if _OBSERVATION.search(rest, end, block.start()):
            break
        shows_output = re.match(r"\s*```(?:text|output|console|bash|sh)\b|[^\n]*\n\s*>>>", block[0])
        if not (blocks and shows_output):
            blocks.append(textwrap.dedent(block[1]).strip("\n"))
        end = block.end()
    unfenced = _OBSERVATION.split(rest)[0].partition("</action>")[0]
    return Parsed(_thought(before), "\n\n".join(blocks) or textwrap.dedent(unfenced).strip())


def _from_lines(text: str, commands: dict[str, str]) -> Parsed:
    bare = _unlabelled(text, commands)
    labels = list(itertools.islice(_ACTION.finditer(text), 50))
    first = min([label.start() for label in labels] + ([bare[0]] if bare else []), default=0)
    made_up = _OBSERVATION.search(text, first)  # What follows answers the model's own invention.
    labels = [label for label in labels if not made_up or label.start() < made_up.start()]
    # A plain label at the start of a line outranks one in passing, as in "my last Action: ...".
    for label in sorted(labels, key=lambda label: not _PLAIN_LABEL.match(text, label.start())):
        line = _labelled_line(text[label.end() : label.end() + 2 * MAX_ACTION])
        if not _THINK_TURN.match(line):
            return Parsed(_thought(text[: label.start()]), _tidy(line, commands))
    return Parsed(_thought(text[: bare[0]]), bare[1]) if bare else Parsed("", "")


def _labelled_line(rest: str) -> str:
    """The action after its label: on the same line, or on the next, perhaps in a fence."""
    lines = [line for line in _OBSERVATION.split(rest)[0].split("\n") if line.strip(" *_")]
    lines = [line for line in lines if not re.fullmatch(r" *```\w* *", line)] or [""]
    argument = re.match(r"action input:(.*)", lines[1], re.IGNORECASE) if lines[1:] else None
    line = lines[0].partition("</action>")[0].strip()
    if _THOUGHT.match(line) and not _THINK_TURN.match(line):
        return ""
    return f"{line} {_tidy(argument[1], {})}" if argument else line


def _unlabelled(text: str, commands: dict[str, str]) -> tuple[int, str] | None:
    """The place and text of the first line that reads as a command."""
    for line in re.finditer(r"^.*\w.*$", text[:50_000], re.MULTILINE):
        raw = line[0].strip()
        listed = re.match(r"(?:[-*\u2022]|\d+[.)]) ", raw) and "\n" in text  # Options, or a plan.
        if listed or re.fullmatch(r"```\w*", raw) or _THOUGHT.match(raw) or _ACTION.search(raw):
            continue
        action = _tidy(raw, commands)
        if action.lower() in commands or _reads_as_command(action, raw):
            return line.start(), action
    return None


def _reads_as_command(action: str, raw: str) -> bool:
    if re.fullmatch(r"\w+\[.+\]", action):
        return True
    if not action or len(action.split()) > 10 or re.search(r"[:!?<{]|[.,] ", action):
        return False
    if _VERB.match(action):
        return True
    marked = raw.startswith((">", "`"))
    return not _CHATTER.match(action) and (marked or action[0].islower()) and raw[-1] != "."


def _tidy(line: str, commands: dict[str, str]) -> str:
    """Take the markdown, quotes and full stop off an action."""
    if len(line) > MAX_ACTION:
        return ""
    action, before = line.strip(), None
    while action != before and action.lower() not in commands:
        before = action
        action = re.sub(r"^(?:> ?|[-\u2022] |\d+[.)] (?=[A-Za-z]))", "", action).strip()
        if boxed := re.fullmatch(r"<action>(.*)|\$?\\boxed\{(.*)\}\$?", action):
            action = boxed[1] or boxed[2] or ""
        elif re.match(r"\*\*\w+\*\* \w", action) or re.match(r"\w[^*]* \*\*\w[^*]*\*\*", action):
            action = action.replace("**", "")  # Emphasis on a part of the command.
        elif action.endswith(")") and action.partition(" (")[0].lower() in commands:
            action = action.partition(" (")[0]
        elif quoted := re.match(r"(`+|\*+|_+|\")(.+?)\1(?:[ .,;:]|$)", action):
            action = quoted[2]
        elif len(action) > 1 and action[0] + action[-1] in ("''", "[]", "\u201c\u201d"):
            action = action[1:-1]
        else:
            action = re.sub(r"(?<=\d) \(.*\)$|(?<=[^.])\.$|\*\*$", "", action).strip()
    if action.lower() in commands:
        return action if action in commands.values() else commands[action.lower()]
    if action.lower() in _NO_ACTION or not action.strip(".*`"):
        return ""
    verb = _VERB.match(action)
    return verb[0].lower() + action[verb.end() :] if verb else action


def _thought(text: str) -> str:
    kept = []
    for line in _ECHO.sub("", text).split("\n"):
        line = _THINK_TURN.sub("", _OBSERVATION.split(line)[0])
        line = _THOUGHT.sub("", line).strip()
        if line.strip("`*>#- ") and not re.fullmatch(r"OK\.?|```\w*", line):
            kept.append(line)
    return "\n".join(kept)
