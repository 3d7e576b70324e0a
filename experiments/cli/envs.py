"""`mulligan envs`, `check`, `play` and `download`."""

import inspect
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan import outputs
from mulligan.arguments import describe
from mulligan.envs.catalog import BUILT_IN, COLLECTIONS, missing_engine, plug_ins
from mulligan.envs.check import check_env
from mulligan.envs.registry import describe_options
from mulligan.experiments.cli.options import (
    EnvOptions,
    TaskOption,
    option,
    parse_pairs,
    with_filters,
)
from mulligan.inputs import InputError, load_object, printable, unknown

ANY_ENV = "A name, gem:ID, textarena:ID, file.py:Class, a Gymnasium id, or a game file or folder."


def envs(env: Annotated[str | None, typer.Argument(metavar="ENV", help=ANY_ENV)] = None) -> None:
    """List the envs, the games of a collection, or the options of one env."""
    if env and env.partition(":")[0] in COLLECTIONS:
        rows = _games(env)
    else:
        rows = _options(env) if env else _names()
    width = max((len(name) for name, _ in rows), default=0)
    for name, text in rows:
        print(printable(f"{name:{width}}  {text}".rstrip()))


def _names() -> list[tuple[str, str]]:
    rows = []
    for name, env in BUILT_IN.items():
        lacking = missing_engine(env.entry_point.partition(":")[0])
        rows.append((name, f"{env.about}. Needs {lacking}" if lacking else env.about))
    for name, (_, about) in COLLECTIONS.items():
        lacking = missing_engine(name)
        more = f"Needs {lacking}" if lacking else f"`mulligan envs {name}` lists them"
        rows.append((f"{name}:ID", f"{about}. {more}"))
    return rows + [(name, f"Plug-in: {target}") for name, target in sorted(plug_ins().items())]


def _games(env: str) -> list[tuple[str, str]]:
    """The games of a collection, or the options of one."""
    name, _, game = env.partition(":")
    if lacking := missing_engine(name):
        raise InputError(f"{env} needs {lacking}")
    engine = load_object(COLLECTIONS[name][0]).engine
    games = engine.ask("playable")
    if not game:
        return [(f"{name}:{id}", "") for id in games]
    engine.ask("require", game, {})
    return [(key, f"(default {value})") for key, value in games[game].items()] + _options(env)


def _options(env: str) -> list[tuple[str, str]]:
    named, takes_others = describe_options(env)
    rows = [(name, f"{describe(p.annotation)}{_default(p)}") for name, p in named.items()]
    if takes_others:
        rows.append(("...", "any other option goes to its constructor"))
    return rows or [(env, "takes no options")]


def _default(parameter: inspect.Parameter) -> str:
    value = parameter.default
    if value is parameter.empty:
        return " (required)"
    if value is None or (isinstance(value, str | tuple | list) and not value):
        return ""
    if isinstance(value, tuple | list):
        value = ",".join(map(str, value))
    return f" (default {str(value).lower() if isinstance(value, bool) else value})"


def check(
    env: Annotated[str, typer.Argument(metavar="ENV", help=ANY_ENV)],
    options: EnvOptions = None,
    timeout: float = typer.Option(15, help="Seconds that one step may take."),
) -> None:
    """Test an env against the contract, and say how to mend each breach."""
    if not 0 < timeout <= 3600:
        raise InputError("--timeout must be above 0 and at most 3600 seconds.")
    breaches = 0
    for finding in check_env(env, parse_pairs(options), timeout):
        breaches += finding.status == "breach"
        status = "BREACH" if finding.status == "breach" else finding.status
        print(printable(f"{status:8}{finding.rule:12}{finding.text}".rstrip()), flush=True)
        if finding.fix:
            print(f"{'':20}Fix: {finding.fix}")
    if breaches:
        count = "1 breach" if breaches == 1 else f"{breaches} breaches"
        print(printable(f"\n{env}: {count} of the contract."))
        raise typer.Exit(2)
    print(printable(f"\n{env} follows the contract."))


@with_filters()
def play(
    source: Annotated[str, typer.Argument(metavar="ENV|RUN", help="An env, or a run's folder.")],
    task: TaskOption = None,
    options: EnvOptions = None,
    trial: int | None = option("N", "The trial to take over. Default: the last."),
    step: int | None = option("N", "Replay this many stored steps, then take over.", min=0),
    out: Path | None = option("FILE.jsonl", "Save the episode that you play."),
    **which: Any,
) -> None:
    """Play a task yourself, or take over a stored episode at any step."""
    from mulligan.experiments.cli import manual_play
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.store.schema import FILE
    from mulligan.experiments.store.selection import pick_episode

    out = out and out.expanduser()
    if out:
        outputs.require_new(out)
    path = Path(source).expanduser()
    if path.name == FILE or (path / FILE).exists():
        run = RunReader(path)
        stored = pick_episode(run, task, which | {"trial": trial})
        manual_play.take_over(run, stored, step, parse_pairs(options), out)
    elif any(given is not None for given in (trial, step, *which.values())):
        raise InputError(f"{source} is not a run, which --trial, --step, --arm and the like need.")
    else:
        manual_play.start(source, task, parse_pairs(options), out)


def download(
    name: Annotated[str, typer.Argument(metavar="ENV", help="The env: alfworld.")],
    source: str | None = option(
        "FILE|URL",
        "A zip archive that you have, or its address. Default: the official release.",
        name="--from",
    ),
    data: Path | None = option(
        "FOLDER", "Where the games go. Default: $ALFWORLD_DATA, else your cache."
    ),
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
    flag = "" if folder == archive.data_folder() else f" -o {shlex.quote(f'data={folder}')}"
    print(printable(f"Game files in {folder}: {splits}."))
    print(printable(f"Play them with: mulligan run alfworld{flag}"))
