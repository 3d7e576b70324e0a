"""`mulligan judge`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.experiments.cli.flags import given, leaving_when_interrupted, with_flags
from mulligan.experiments.cli.forks import LIMITS, conclude
from mulligan.experiments.cli.options import AcceptChanges, Arm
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
    arm: Arm = None,
    accept_changes: AcceptChanges = False,
    **flags: Any,
) -> None:
    """Replay an evaluator over recorded episodes: the wins it cuts, and the steps it saves."""
    from mulligan.agents.evaluators import Progress
    from mulligan.experiments.analysis.summary import describe_spend
    from mulligan.experiments.causes import judge as judging
    from mulligan.experiments.causes.evaluator_factory import EvaluatorFactory
    from mulligan.experiments.causes.risk import choose_patience
    from mulligan.experiments.reports.terminal import print_blocks

    def at(patience: int) -> judging.Factory:
        return lambda episode: Progress(patience)

    if play_on:
        if sources[1:] or patience or risk or model or evaluator != "progress":
            raise InputError(
                "--play-on judges one run's own evaluator, with its own model. Give one run, and "
                "drop --evaluator, --patience, --risk and --model."
            )
        settings = given(flags | {"base_url": base_url})
        with leaving_when_interrupted():
            _play_on(sources[0], play_on, arm, accept_changes, settings, as_json)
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
    episodes, notes = judging.uncut_episodes(sources)
    stated = judging.stated_patiences(episodes, sources[0])
    chosen = choose_patience(episodes, at, risk) if risk else {}
    patience = chosen.get("patience", patience)
    factory = EvaluatorFactory(evaluator, patience, model, base_url, stated)
    result: dict[str, Any] = {"evaluator": evaluator, "patience": patience, "by_patience": []}
    with factory.storing_calls(sources[0]):
        result |= {"notes": notes} | judging.judge(episodes, factory)
    if evaluator == "progress":
        if len(patiences := set(stated.values())) == 1:
            result["patience"] = patience or patiences.pop()
        result["by_patience"] = judging.trade_off(episodes, at)
    result |= chosen
    spend = factory.spend
    result["tokens"] = describe_spend([("evaluator", spend)]) if spend.calls else None
    if as_json:
        print(json.dumps(result))
    else:
        print_blocks(judging.judgement_blocks(result))


def _play_on(
    folder: Path, size: int, arm: str | None, accept: bool, settings: dict[str, Any], as_json: bool
) -> None:
    from mulligan.experiments.api import Run, forks_of
    from mulligan.experiments.causes import play_on
    from mulligan.experiments.causes.forks import Fork
    from mulligan.experiments.running.progress import say

    run, result = Run(folder), dict[str, Any](stopped=None)
    with forks_of(run, settings, accept, result) as forks:
        episodes = play_on.judged_episodes(run, arm)
        cut = play_on.sample(episodes, size, run.settings["seed"])
        asked = [Fork(episode.paid_by, len(episode.steps), uncut=True) for episode in cut]
        asked = forks.checked(asked, accept)
        steps = sum((episode.max_steps or 0) - len(episode.steps) for episode in cut)
        say(f"This plays on {len(cut):,} of the cut episodes, for at most {steps:,} steps in all.")
        result |= play_on.cost_of_cuts(episodes, forks.play(asked))
    conclude(result, play_on.play_on_blocks, as_json)
