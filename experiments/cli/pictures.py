"""`mulligan view` and `mulligan graph`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from mulligan import outputs
from mulligan.experiments.cli.options import RunFolder, TaskOption, option, with_filters
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import find_keys, find_trials, pick_trials
from mulligan.inputs import InputError, printable, unknown


@with_filters("arm", "env", "repeat")
def view(
    folder: RunFolder,
    port: int | None = option("N", "Default: 8765, or any free port.", min=0, max=65535),
    out: Path | None = option("FILE.html", "Write one file that opens offline, not serve."),
    task: list[str] | None = option("ID", "Only this task, prefix or glob. May be repeated."),
    limit: int | None = option("N", "Most episodes saved. Default: 2,000.", min=1),
    **which: Any,
) -> None:
    """Browse a run's results, tasks and episodes. With --out, save them as one file."""

    run = RunReader(folder)
    if out is None:
        if task or limit or any(which.values()):
            raise InputError("--task, --arm, --env, --repeat and --limit go with --out FILE.html.")
        from mulligan.experiments.viewer.web.server import listen

        server, address = listen(run, port)
        print(address, flush=True)
        print(printable(f"Showing {folder}. Press Ctrl-C to stop."), file=sys.stderr)
        with server, suppress(KeyboardInterrupt):
            server.serve_forever()
        return
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out takes a file that ends in .html, not {out}.")
    from mulligan.experiments.viewer.web.offline_page import saved_page, within

    outputs.require_replaceable(out.expanduser())
    held = within(run, find_keys(run, task or [], **which), limit)
    with typer.progressbar(length=len(held), label="Drawing", file=sys.stderr) as progress:
        page = saved_page(run, held, progress.update)
    outputs.write(out.expanduser(), page.encode())
    stored = len(run.keys())
    print(printable(f"Wrote {out} with {len(held):,} of the run's {stored:,} episodes."))
    if len(held) < stored:
        print("Choose others with --task, --arm or --env, or more with --limit.", file=sys.stderr)


@with_filters()
def graph(
    folder: RunFolder,
    out: Path = option(
        "FILE|FOLDER",
        "A .svg, .png, .pdf, .dot or .graphml file, or a folder for every episode.",
        ...,
    ),
    task: TaskOption = None,
    trial: list[str] | None = option("N[,N]", "One trial, or those to overlay. Default: all."),
    format: str | None = option("NAME", "Of the files in a folder. Default: svg."),
    **which: Any,
) -> None:
    """Draw an episode, a task's trials over one another, or a whole run."""
    from mulligan.experiments.reports.formatting import plural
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
        if task is None and not which["position"] and len({k.task for k in run.keys()}) > 1:  # noqa: SIM118
            raise InputError("Name a task with --task, or give --out a folder for the whole run.")
        episodes = pick_trials(find_trials(run, task, **which), trials)
        outputs.write(out, files.graph_bytes(episodes, format))
        drawn = f"trial{'s' if len(episodes) > 1 else ''} {spans(e.trial for e in episodes)}"
        print(printable(f"Wrote {out}: {episodes[0].task}, {episodes[0].arm}, {drawn}."))
        return
    keys = find_keys(run, [] if task is None else [task], **which)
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
