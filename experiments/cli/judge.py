"""`mulligan judge`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.inputs import InputError


def judge(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...|RUN", help="Episodes that no evaluator has cut."),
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
) -> None:
    """Replay an evaluator over recorded episodes: the wins it cuts, and the steps it saves."""
    from mulligan.agents.evaluators import Progress
    from mulligan.experiments.analysis import judge as judging
    from mulligan.experiments.analysis.risk import choose_patience
    from mulligan.experiments.analysis.summary import describe_spend
    from mulligan.experiments.analysis.terminal import print_blocks
    from mulligan.experiments.running.evaluator_factory import EvaluatorFactory

    def at(patience: int) -> judging.Factory:
        return lambda episode: Progress(patience)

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
