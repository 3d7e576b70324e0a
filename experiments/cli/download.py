"""`mulligan download`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mulligan.inputs import printable, unknown


def download(
    name: Annotated[str, typer.Argument(metavar="ENV", help="The env: alfworld.")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="FILE|URL",
            help="A zip archive that you have, or its address. Default: the official release.",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Where the games go. Default: $ALFWORLD_DATA, else your cache."
        ),
    ] = None,
) -> None:
    """Fetch an env's games, or unpack an archive of them."""
    from rich.console import Console
    from rich.progress import Progress

    from mulligan.envs.alfworld import archive

    if name.lower() != "alfworld":
        raise unknown("download", name, ["alfworld"])
    folder = archive.data_folder(data)
    with Progress(console=Console(stderr=True)) as bars:

        def bar(label: str) -> archive.OnProgress:
            row = bars.add_task(label, total=None, visible=False)
            return lambda done, total: bars.update(row, completed=done, total=total, visible=True)

        counts = archive.install(source or archive.URL, folder, bar("Fetching"), bar("Unpacking"))
    splits = ", ".join(f"{count} in {split}" for split, count in sorted(counts.items()))
    option = "" if folder == archive.data_folder() else f" -o {shlex.quote(f'data={folder}')}"
    print(printable(f"Game files in {folder}: {splits}."))
    print(printable(f"Play them with: mulligan run alfworld{option}"))
