"""`mulligan envs` and `mulligan check`."""

import inspect
from typing import Annotated

import typer

from mulligan.experiments.cli.options import EnvOptions, parse_pairs
from mulligan.inputs import InputError, printable

ANY_ENV = "A name, file.py:Class, a Gymnasium id, or a game file or folder."


def envs(env: Annotated[str | None, typer.Argument(metavar="ENV", help=ANY_ENV)] = None) -> None:
    """List the envs, or the options of one."""
    rows = _options(env) if env else _names()
    width = max((len(name) for name, _ in rows), default=0)
    for name, text in rows:
        print(printable(f"{name:{width}}  {text}".rstrip()))


def _names() -> list[tuple[str, str]]:
    from mulligan.envs.catalog import BUILT_IN, missing_engine, plug_ins

    rows = []
    for name, env in BUILT_IN.items():
        lacking = missing_engine(env.entry_point.partition(":")[0])
        rows.append((name, f"{env.about}. Needs {lacking}" if lacking else env.about))
    return rows + [(name, f"Plug-in: {target}") for name, target in sorted(plug_ins().items())]


def _options(env: str) -> list[tuple[str, str]]:
    from mulligan.envs.options import describe
    from mulligan.envs.registry import describe_options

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
    timeout: Annotated[float, typer.Option(help="Seconds that one step may take.")] = 15,
) -> None:
    """Test an env against the contract, and say how to mend each breach."""
    from mulligan.envs.check import check_env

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
        print(printable(f"\n{env}: {breaches} breach{'es' * (breaches > 1)} of the contract."))
        raise typer.Exit(2)
    print(printable(f"\n{env} follows the contract."))
