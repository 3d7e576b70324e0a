"""`mulligan judge`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.experiments.cli.flags import given, leaving_when_interrupted, with_flags
from mulligan.experiments.cli.forks import LIMITS, conclude
from mulligan.experiments.cli.options import AcceptChanges, ArmOption
from mulligan.inputs import InputError


@with_flags(LIMITS)
def judge(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...|RUN", help="Uncut episodes, or a run for --play-on."),
    ],
    evaluator: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="progress, paper, repeat, none, model or file.py:Class; commas combine them.",
        ),
    ] = "progress",
    patience: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Wasted steps that progress allows.")
    ] = None,
    risk: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Find the patience that cuts under this share of wins."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, for an evaluator that asks one.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Its endpoint.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    play_on: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Let N of the episodes that the run cut play on."),
    ] = None,
    arm: ArmOption = None,
    accept_changes: AcceptChanges = False,
    **flags: Any,
) -> None:
    """Replay an evaluator over recorded episodes: the wins it cuts, and the steps it saves."""
    from mulligan.experiments.causes.forks import forking
    from mulligan.experiments.causes.judge import Judgement
    from mulligan.experiments.causes.play_on import CostOfCuts
    from mulligan.experiments.reports.report import as_data
    from mulligan.experiments.reports.terminal import print_blocks
    from mulligan.experiments.store.reader import RunReader

    if play_on:
        if sources[1:] or patience or risk or model or evaluator != "progress":
            raise InputError(
                "--play-on judges one run's own evaluator, with its own model. Give one run, and "
                "drop --evaluator, --patience, --risk and --model."
            )
        run, settings, cost = (
            RunReader(sources[0]),
            given(flags | {"base_url": base_url}),
            CostOfCuts(),
        )
        with leaving_when_interrupted(), forking(run, settings, accept_changes, cost) as forks:
            cost.play_on(forks, play_on, arm)
        conclude(cost, as_json)
        return
    if arm or accept_changes or given(flags):
        raise InputError("--arm, --accept-changes, --workers and the limits go with --play-on N.")
    if risk is not None and not 1e-6 <= risk < 1:
        raise InputError("--risk is a share from 0.000001 to below 1: for 2% of wins, give 0.02.")
    if risk and (patience or evaluator != "progress"):
        raise InputError(
            "--risk chooses the patience of progress. Drop --patience and --evaluator."
        )
    sources = [source.expanduser() for source in sources]
    judgement = Judgement(sources, evaluator, patience, risk, model, base_url)
    if as_json:
        print(json.dumps(as_data(judgement)))
    else:
        print_blocks(judgement.blocks())
