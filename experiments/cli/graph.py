"""`mulligan graph`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mulligan.experiments.cli.options import (
    ArmOption,
    EnvOption,
    PositionOption,
    RepeatOption,
    RunFolder,
    TaskOption,
)
from mulligan.inputs import InputError, printable, unknown


def graph(
    folder: RunFolder,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE|FOLDER",
            help="A .svg, .png, .pdf, .dot or .graphml file, or a folder for every episode.",
        ),
    ],
    task: TaskOption = None,
    trial: Annotated[
        list[str] | None,
        typer.Option(metavar="N[,N]", help="One trial, or those to overlay. Default: all."),
    ] = None,
    arm: ArmOption = None,
    env: EnvOption = None,
    repeat: RepeatOption = None,
    position: PositionOption = None,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the files in a folder. Default: svg.")
    ] = None,
) -> None:
    """Draw an episode, a task's trials over one another, or a whole run."""
    from mulligan import outputs
    from mulligan.experiments.reports.formatting import plural
    from mulligan.experiments.store import selection
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.viewer.captions import spans
    from mulligan.experiments.viewer.graphs import files

    run, trials, out = RunReader(folder), _numbers(trial or []), out.expanduser()
    suffix = "" if out.is_dir() else out.suffix[1:].lower()
    format = (format or suffix or "svg").lower()
    if format not in files.FORMATS:
        raise InputError(f"Cannot write {format!r}. Choose from: {', '.join(files.FORMATS)}.")
    if suffix not in ("", format):
        raise InputError(f"{out} does not end in .{format}. Change --out or leave out --format.")
    if suffix:
        if task is None and not position and len({key.task for key in run.keys()}) > 1:  # noqa: SIM118
            raise InputError("Name a task with --task, or give --out a folder for the whole run.")
        episodes = selection.pick_trials(
            selection.find_trials(run, task, env, arm, repeat, position), trials
        )
        outputs.write(out, files.graph_bytes(episodes, format))
        drawn = f"trial{'s' * (len(episodes) > 1)} {spans(e.trial for e in episodes)}"
        print(printable(f"Wrote {out}: {episodes[0].task}, {episodes[0].arm}, {drawn}."))
        return
    keys = selection.find_keys(run, [] if task is None else [task], env, arm, repeat, position)
    if missing := set(trials) - {key.trial for key in keys}:
        raise unknown("trial", str(min(missing)), {str(key.trial) for key in keys})
    graphs = list(files.named_graphs(run, keys, trials))
    with typer.progressbar(graphs, label="Drawing", file=sys.stderr) as progress:
        for name, episodes in progress:
            outputs.write(out / f"{name}.{format}", files.graph_bytes(episodes, format))
    print(printable(f"Wrote {plural(len(graphs), 'graph')} under {out}."))


def _numbers(lists: list[str]) -> list[int]:
    try:
        return [int(word) for words in lists for word in words.split(",")]
    except ValueError:
        raise InputError("--trial takes a number, or numbers with commas, as in 1,3.") from None
