"""Why an arm lost, in words."""

from collections.abc import Iterator
from pathlib import Path

from mulligan.experiments.analysis.losses import LossFigures
from mulligan.experiments.reports.blocks import Table
from mulligan.experiments.reports.formatting import percent, plural, show_command, span
from mulligan.experiments.store.losses import CAUSES
from mulligan.records import BASELINE

NAMES: dict[str, str] = {cause: cause.replace("_", " ") for cause in CAUSES}
MEANINGS = {
    "first_contact": "Nothing that the memory had been shown could have told it.",
    "not_written": "It wins when told the secret, but not with what the memory held about it.",
    "not_recalled": "It wins with entries that the memory held and did not give.",
    "drowned": "It wins with the right entries alone and oldest first, but not as they were given.",
    "player": "It loses even when told the secret.",
    "unknown": "The forks do not settle it, or the memory keeps no entries.",
}
_ADVICE = {
    "first_contact": "Change nothing in the memory: a longer stream makes these rarer.",
    "not_written": "Change what the memory writes, so that an entry states the rule.",
    "not_recalled": "Change how entries are found: their keys, the ranker, or how many are given.",
    "drowned": "Give the oldest first, as entries.fitting does. Then try fewer, and none stale.",
    "player": "Change the actor, its prompt or its model, since no memory can mend this.",
    "unknown": "Raise --times, or keep what the memory knows in `entries`, where forks can try it.",
}
GIVEN = {
    "recalled": "with only the given entries about the secret, oldest first",
    "entries": "with the held entries about the secret",
    "removed": "with entries that the memory had removed",
    "lessons": "with all that it was given",
    "secret": "told the secrets",
}


def advice(cause: str, was_removed: bool) -> str:
    if cause == "not_written" and was_removed:
        return "It had written what it needed, and removed it. Keep more, or choose what to drop."
    return _ADVICE[cause]


def scope(figures: LossFigures) -> str:
    only = ", ".join(f"{name} {value}" for name, value in figures.only.items())
    episodes = plural(figures.total, "lost episode")
    return f"{episodes} in {only}" if only else f"{episodes} in all stages and repeats"


def finding(figures: LossFigures) -> str:
    arm, first = figures.arm, figures.first_contacts
    player = f"the {BASELINE} (not a model)" if figures.player == BASELINE else figures.player
    lead = f"Played by {player}, {arm} has {scope(figures)}."
    if not figures.total:
        return lead
    if first == figures.total:
        return f"{lead} Each was a first contact, so none is the memory's fault."
    lead += f" First contacts were {percent(figures.shares['first_contact'])} of them."
    if not figures.sampled:
        return f"{lead} The others were not tried."
    rest, counts = figures.total - first, {c: figures.losses[c] for c in CAUSES[1:]}
    tried = f"the other {rest:,}"
    tried = tried if figures.sampled == rest else f"a sample of {figures.sampled:,} of {tried}"
    found = sorted(filter(counts.get, counts), key=lambda cause: -counts[cause])
    gone = {"not_written": f" (or not kept, in {figures.removed:,})"} if figures.removed else {}
    listed = ", ".join(f"{NAMES[c]} {counts[c]:,}{gone.get(c, '')}" for c in found)
    return f"{lead} Forks sort {tried}: {listed}."


def table(figures: LossFigures) -> Table:
    rows = [[NAMES[c], *cells(figures, c)] for c in CAUSES if c in figures.shares]
    title = f"Why {figures.arm} lost ({scope(figures)})"
    return Table(title, ["cause", "found in", "share of all losses (95%)"], rows)


def cells(figures: LossFigures, cause: str) -> list[str]:
    count, share = figures.losses[cause], percent(figures.shares[cause])
    if cause == "first_contact":
        return [f"{count:,} of {figures.total:,}", f"{share} (all were counted)"]
    return [f"{count:,} of {figures.sampled:,}", f"{share} ({span(figures.intervals[cause])})"]


def examples(figures: LossFigures, folder: Path) -> Iterator[str]:
    for cause, key in figures.examples.items():
        command, advised = show_command(folder, key), advice(cause, figures.mostly_removed)
        yield f"{NAMES[cause].capitalize()}: {MEANINGS[cause]}\n  {advised}\n  {command}"
