"""The wording that graphs, pages and the terminal share."""

from collections.abc import Iterable
from itertools import groupby

from mulligan.inputs import printable
from mulligan.memory.records import LOST_IN_ENV, Episode, Step

MARKS = {"won": "✓", "lost": "✕", "loop": "↻", "stall": "=", "out_of_steps": "›", "error": "!"}  # noqa: RUF001


def plain(text: str) -> str:
    """Outside text with nothing that a terminal would obey or XML would refuse."""
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def shorten(text: str, width: int) -> str:
    text = plain(" ".join(text.split()))
    return text if len(text) <= width else text[: width - 1].rstrip(" ,") + "…"


def command(step: Step) -> str:
    """What reached the game."""
    return (step.sent or step.action).strip() or "(no action)"


def spans(numbers: Iterable[int], most: int | None = None) -> str:
    """Step numbers with runs joined, as in `2, 5-7`. Past `most` runs, the middle is left out."""
    runs = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    ends = [[number for _, number in run] for _, run in runs]
    parts = [f"{run[0]}\N{EN DASH}{run[-1]}" if run[1:] else str(run[0]) for run in ends]
    if most and len(parts) > most:
        return f"{', '.join(parts[: most - 1])} … {parts[-1]}"
    return ", ".join(parts)


def outcome_of(episode: Episode) -> str:
    """Imported episodes may say only whether they won."""
    return episode.outcome or ("won" if episode.won else "lost")


def place(episode: Episode) -> list[str]:
    """Where it stands in its run, beside its task and arm."""
    said = [
        episode.repeat != 1 and f"repeat {episode.repeat}",
        episode.position and f"position {episode.position}",
        episode.frozen and "frozen stage",
        episode.world is not None and f"world {episode.world}",
    ]
    return [words for words in said if isinstance(words, str)]


def telling_steps(episode: Episode) -> list[int]:
    """The steps that broke a secret, or else a cut's. A plain loss's last step need be no cause."""
    broke = [number for number, step in enumerate(episode.steps, 1) if step.broke]
    return (
        [] if episode.won else broke or ([] if episode.reason == LOST_IN_ENV else episode.evidence)
    )


def verdict(episode: Episode) -> str:
    """The outcome, with what qualifies it."""
    words = outcome_of(episode).replace("_", " ")
    if episode.solved != episode.won:
        words += ", yet correct" if episode.solved else ", yet incorrect"
    return words + " (a model's opinion)" * episode.opinion
