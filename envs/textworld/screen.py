"""From what the interpreter prints to what the player reads."""

import re
from dataclasses import dataclass

_PROMPT = re.compile(r"(?:^|\n)>[^\n]*\s*\Z")  # The status line follows on the same row.
_STATUS = re.compile(r"^.*\S {8,}(?:Score|Moves|Turns|Time): *-?\d.*$", re.MULTILINE)
_BANNER = re.compile(r"\A(?:[ \\|$_/>]*\n)+")
_EVENT = re.compile(r"\[([^\[\]\n]+)\]\n?")
_SCORE = re.compile(r"<score>\s*(-?\d+)\s*</score>|^You scored (?:a total of )?(-?\d+)", re.M)
# The count of turns includes those that switched the reporting on.
_COUNTERS = re.compile(r"<(score|moves)>.*?</\1>|, in \d+ turns?(?=\.)", re.DOTALL)
_LAST_QUESTION = re.compile(
    r"^.*\brestart\b.*\brestore\b.*\b(?:quit|end this session)\b[^.]*(?:\?|\):)\s*\Z", re.I | re.M
)
_VICTORY = re.compile(r"^ *\*{3,} *(?:You have won|You win)[.!]? *\*{3,} *$", re.I | re.M)
_THE_END = re.compile(r"^ *\*{3,} *The End[.!]? *\*{3,} *$", re.I | re.M)
_DEFEAT = re.compile(r"^ *\*{3,} *You lost! *\*{3,} *$", re.MULTILINE)
_DEATH = re.compile(r"\*{3,} *You (?:have )?(?:died|lost|are dead)[.!]? *\*{3,}", re.IGNORECASE)


@dataclass(frozen=True)
class Screen:
    text: str
    over: bool
    won: bool
    lost: bool  # Its ending says so.
    events: list[str]  # The actions that a TextWorld game says it carried out.
    score: int | None


def read_screen(raw: str, textworld: bool) -> Screen:
    text = _STATUS.sub("", _PROMPT.sub("", raw))
    events, score = [], None
    if textworld:
        # An action that another one sets off is numbered: "[(1) taking the key - succeeded]".
        done = [tag for tag in _EVENT.findall(text) if not re.match(r"\(\d+\) ", tag)]
        events = [tag.removesuffix(" - succeeded") for tag in done if tag.endswith(" - succeeded")]
        if scores := _SCORE.findall(text):
            score = int("".join(scores[-1]))
        text = _COUNTERS.sub("", _EVENT.sub("", _BANNER.sub("", text)))
    text, asked = _LAST_QUESTION.subn("", text)
    ended = bool(_THE_END.search(text))  # Only TextWorld keeps those words for a win.
    won = bool(_VICTORY.search(text)) or (ended and textworld)
    lines = (line.strip() for line in text.splitlines())
    over = bool(asked or won or ended or _DEFEAT.search(text))
    lost = bool(_DEATH.search(text))
    return Screen("\n".join(filter(None, lines)), over, won, lost, events, score)
