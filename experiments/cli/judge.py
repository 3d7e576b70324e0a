"""`mulligan judge`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer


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
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, for an evaluator that asks one.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Its endpoint.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Replay an evaluator over recorded episodes: the wins it cuts, and the steps it saves."""
    from mulligan.agents.evaluators.progress import PATIENCE
    from mulligan.experiments.analysis import judge as judging
    from mulligan.experiments.analysis.summary import describe_spend
    from mulligan.experiments.analysis.terminal import print_blocks
    from mulligan.experiments.running.evaluator_factory import EvaluatorFactory

    factory = EvaluatorFactory(evaluator, patience, model, base_url)
    episodes, notes = judging.uncut_episodes([source.expanduser() for source in sources])
    result: dict[str, Any] = {"evaluator": evaluator, "patience": patience, "by_patience": []}
    result |= {"notes": notes} | judging.judge(episodes, factory)
    if evaluator == "progress":
        result["patience"] = patience or PATIENCE
        result["by_patience"] = judging.trade_off(
            episodes, lambda p: EvaluatorFactory(evaluator, p)
        )
    spend = factory.spend
    result["tokens"] = describe_spend([("evaluator", spend)]) if spend.calls else None
    if as_json:
        print(json.dumps(result))
    else:
        print_blocks(judging.judgement_blocks(result))
