"""One line as a command: its decoration taken off, and whether it reads as one."""

import re
from collections.abc import Iterable, Mapping

from mulligan.agents.reply.marks import ANSWER_CLOSES, ANSWER_OPENS

Listed = Mapping[str, str]  # The env's commands, by their lower case.

MAX_ACTION = 2000  # Characters on one line; anything longer is prose.
BOX = re.compile(
    r"\${0,2}\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]*\}){0,2000}+)\}"
    rf"|{ANSWER_OPENS.pattern}(.*?)(?:{ANSWER_CLOSES.pattern}|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_CALL = re.compile(r"\w+\[.+\]")  # As in search[Paris].

# The first that fits is taken off, again and again, until none does or the command is a listed one.
_DECORATIONS = {
    "a second label": (r"(?i)action: *(.+)", r"\1"),
    "a tag": (r"<action>(.*)", r"\1"),
    "LaTeX": (r"\\(?:text|texttt|textbf|mathrm)\{(.*)\}", r"\1"),
    "quotes or emphasis, and a remark after them": (r"(`+|\*+|_+|\")(.+?)\1(?:[ .,;:].*)?", r"\2"),
    "brackets": ("'(.*)'|\\[(.*)\\]|\u201c(.*)\u201d", r"\1\2\3"),
    "a remark after a numbered thing": (r"(.*?\d) \(.*\)", r"\1"),
    "a full stop, or the end of emphasis": (r"(.*[^.])\.|(.*)\*\*", r"\1\2"),
}
_BULLET = re.compile(r"^(?:> ?|[-\u2022] |\d+[.)] (?=[A-Za-z]))")
_PARTLY_BOLD = re.compile(r"\*\*\w+\*\* \w|\w[^*]* \*\*\w[^*]*\*\*")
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


def by_lower_case(admissible: Iterable[str]) -> Listed:
    return {command.lower(): command for command in admissible}


def tidy(line: str, listed: Listed) -> str:
    """The bare command, spelt as the env lists it. Empty if the line says that there is none."""
    if len(line) > MAX_ACTION:
        return ""
    action, before = line.strip(), None
    while action != before and action.lower() not in listed:
        before, action = action, _undecorated(_BULLET.sub("", action).strip(), listed).strip()
    if action.lower() in listed:
        return action if action in listed.values() else listed[action.lower()]
    if action.lower() in _NO_ACTION or not action.strip(".*`"):
        return ""
    verb = _VERB.match(action)
    return verb[0].lower() + action[verb.end() :] if verb else action


def inside(box: re.Match[str]) -> str:
    return box[2] if box[1] is None else re.sub(r"\\([ _])", r"\1", box[1])


def reads_as_command(action: str, line: str) -> bool:
    """For a line with no label, which the env does not list. `action` is the line made tidy."""
    if _CALL.fullmatch(action):
        return True
    if not action or len(action.split()) > 10 or re.search(r"[:!?<{]|[.,] ", action):
        return False
    if _VERB.match(action):
        return True
    marked = line.startswith((">", "`"))
    return not _CHATTER.match(action) and (marked or action[0].islower()) and line[-1] != "."


def _undecorated(action: str, listed: Listed) -> str:
    if box := BOX.search(action):
        if _CALL.fullmatch(action):
            return BOX.sub(inside, action)
        if not box.start() or _CHATTER.match(action):  # Else the box is a part of the command.
            return inside(box)
    if _PARTLY_BOLD.match(action):
        return action.replace("**", "")
    if action.endswith(")") and (command := action.partition(" (")[0]).lower() in listed:
        return command
    for pattern, bare in _DECORATIONS.values():
        if found := re.fullmatch(pattern, action, re.DOTALL):
            return found.expand(bare)
    return action
