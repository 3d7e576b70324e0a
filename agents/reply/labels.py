"""The labels of a ReAct reply, as models write them, and the thought that stands between them."""

import re

_FLAGS = re.IGNORECASE | re.MULTILINE
_LEAD = r"^[ \t>#*_`\-\d.)]{0,12}"  # Markdown and numbering before a label.
_COLON = r" ?\d{0,4}[*_ ]{0,3}[:\uff1a][*_]{0,3}"

ACTION = re.compile(
    "|".join(
        [
            rf"(?P<plain>{_LEAD}action{_COLON})",
            rf"{_LEAD}(?:(?:my|next|final|first) ){{0,2}}(?:action|act|command){_COLON}",
            r"^#{1,4} ?action ?$|^\*\*action\*\* ?$",  # As a heading.
            rf"(?<=[ \t])\*{{0,2}}(?-i:Action|ACTION){_COLON}",  # Within a line.
            "<action>",
        ]
    ),
    _FLAGS,
)
THOUGHT = re.compile(rf"{_LEAD}(?:thought|think|reasoning){_COLON}|</?thought>", _FLAGS)
THINK_TURN = re.compile(r"^[ \t>]{0,12}(?:action: ?)?think ?[:\[]", _FLAGS)  # ReAct's own form.
OBSERVATION = re.compile(
    rf"{_LEAD}(?:observation|obs){_COLON}|(?<=[ \t])(?-i:Observation){_COLON}|<observation>", _FLAGS
)
ECHO = re.compile(r"<observation>[^<]*(?:</observation>|$)", re.IGNORECASE)


def thought_in(text: str) -> str:
    """The text without its labels, and without observations that the model echoed or made up."""
    kept = []
    for line in ECHO.sub("", text).split("\n"):
        line = THINK_TURN.sub("", OBSERVATION.split(line)[0])
        line = THOUGHT.sub("", line).strip()
        if line.strip("`*>#- ") and not re.fullmatch(r"OK\.?|```\w*", line):
            kept.append(line)
    return "\n".join(kept)
