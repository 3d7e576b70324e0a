"""The options with which commands pick episodes out of a run."""

from typing import Annotated

import typer

Task = Annotated[
    str | None, typer.Option("--task", metavar="ID", help="A task's id, its start, or a glob.")
]
Env = Annotated[str | None, typer.Option("--env", metavar="NAME", help="Only this env.")]
Arm = Annotated[str | None, typer.Option("--arm", metavar="NAME", help="Only this arm.")]
Position = Annotated[
    int | None, typer.Option("--position", metavar="N", help="Only this position of a stream.")
]
Repeat = Annotated[int | None, typer.Option("--repeat", metavar="N", help="Only this repeat.")]
