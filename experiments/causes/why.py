"""`why` asks about one episode if it names one, and else about a stream's losses."""

from typing import Any

from mulligan.experiments.causes.decisive import TIMES, Explanation
from mulligan.experiments.causes.forks import Result, forking
from mulligan.experiments.causes.losses import WhyLost
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError
from mulligan.records import Episode


def explain(
    run: RunReader,
    task: str | Episode | None,
    times: int | None,
    sample: int | None,
    as_arm: str | None,
    dry_run: bool,
    accept_changes: bool,
    more: dict[str, Any],
) -> Result:
    """`more` picks episodes, or changes settings as a resume could."""
    if task is None and more.get("position") is None and run.manifest.stages:
        if as_arm:
            raise InputError("An arm's losses are tried with its own player. Drop --as.")
        with forking(run, more, accept_changes, losses := WhyLost(run, more)) as forks:
            losses.sort(forks, sample, times, dry_run)
        return losses
    if sample is not None:
        raise InputError(
            "--sample is for sorting the losses of a stream, with no --task or --position."
        )
    with (episode := Explanation()).forking(run, task, as_arm, accept_changes, more):
        episode.find(TIMES if times is None else times, dry_run)
    return episode
