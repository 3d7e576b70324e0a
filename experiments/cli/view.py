"""`mulligan view`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mulligan.experiments.cli.options import ArmOption, EnvOption, RepeatOption, RunFolder
from mulligan.inputs import InputError, printable

DEFAULT_LIMIT = 200


def view(
    folder: RunFolder,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Default: 8765, or any free port."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write one file that opens offline, not serve."),
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Only this task, prefix or glob. May be repeated."),
    ] = None,
    arm: ArmOption = None,
    env: EnvOption = None,
    repeat: RepeatOption = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"Most episodes saved. Default: {DEFAULT_LIMIT}."),
    ] = None,
) -> None:
    """Browse a run's results, tasks and episodes. With --out, save them as one file."""
    from mulligan.experiments.store.reader import RunReader

    run = RunReader(folder)
    if out is None:
        if task or arm or env or repeat or limit:
            raise InputError("--task, --arm, --env, --repeat and --limit go with --out FILE.html.")
        from mulligan.experiments.viewer.web.server import listen

        server = listen(run, port)
        print(f"http://127.0.0.1:{server.port}/", flush=True)
        print(printable(f"Showing {folder}. Press Ctrl-C to stop."), file=sys.stderr)
        with server, suppress(KeyboardInterrupt):
            server.serve_forever()
        return
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out takes a file that ends in .html, not {out}.")
    from mulligan.experiments.store.selection import find_keys
    from mulligan.experiments.viewer.web.offline_page import saved_page, within
    from mulligan.outputs import write

    held = within(find_keys(run, task or [], env, arm, repeat), limit or DEFAULT_LIMIT)
    with typer.progressbar(length=len(held), label="Drawing", file=sys.stderr) as progress:
        page = saved_page(run, held, progress.update)
    write(out.expanduser(), page.encode())
    stored = len(run.keys())
    print(printable(f"Wrote {out} with {len(held):,} of the run's {stored:,} episodes."))
    if len(held) < stored:
        print("Choose others with --task, --arm or --env, or more with --limit.", file=sys.stderr)
