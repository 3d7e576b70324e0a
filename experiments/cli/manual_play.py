"""A person at the keyboard as the actor, from a task's start or from a stored step."""

import json
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from gymnasium import Env

from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import View
from mulligan.envs.base import Repair
from mulligan.envs.registry import make_env
from mulligan.errors import explain
from mulligan.experiments import loop
from mulligan.experiments.reports.formatting import plural
from mulligan.experiments.store.manifest import EnvRecord
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import matching, only
from mulligan.experiments.viewer.terminal import say, show_ending, show_reply, show_step
from mulligan.inputs import InputError, printable
from mulligan.outputs import write
from mulligan.records import Episode, Outcome, Step, Verdict, without_secrets

PERSON = Role.PERSON.value
HELP = "/commands lists what the game accepts now, /rules shows its rules, /quit stops."


class Person:
    """Asks at the terminal. Nobody cuts a person short, so it is the evaluator too."""

    def act(self, view: View) -> str:
        while True:
            typed = _read(view.multiline)
            if typed == "/quit":
                raise EOFError
            if typed == "/commands":
                say("\n".join(view.admissible or ["This env lists no commands."]), "cyan", 2)
            elif typed == "/rules":
                say(view.instructions or "This env states no rules.", "cyan", 2)
            elif typed.startswith("/"):
                say(HELP, "dim")
            elif typed:
                return typed

    def evaluate(self, episode: Episode) -> None:
        return None


def start(name: str, task: str | None, options: dict[str, Any], out: Path | None) -> None:
    with closing(make_env(name, options)) as env:
        tasks = env.get_wrapper_attr("tasks")
        chosen = only("task", matching(task, tasks)) if task else next(iter(tasks), "")
        _play(env, Episode(env=name, task=chosen, arm=PERSON, model=PERSON), None, 0, out)


def take_over(
    run: RunReader, stored: Episode, steps: int | None, options: dict[str, Any], out: Path | None
) -> None:
    if steps is None:
        steps = max(0, len(stored.steps) - (stored.won or stored.outcome == Outcome.LOST))
    if steps > len(stored.steps):
        length = plural(len(stored.steps), "step")
        raise InputError(f"Trial {stored.trial} has {length}. Give a --step from 0 to that.")
    env_record = run.manifest.envs.get(stored.env) or EnvRecord(stored.env)
    stages = run.manifest.stages
    own = stages[(stored.stage or 1) - 1].options[stored.env] if stages else env_record.options
    options = own | ({} if stored.world is None else {"world": stored.world}) | options
    strict = run.arms.get(stored.arm, {}).get("strict", False)
    with closing(make_env(env_record.name, options, strict=strict)) as env:
        episode = Episode(env=stored.env, task=stored.task, arm=PERSON, model=PERSON)
        _play(env, episode, stored, steps, out)


def _play(
    env: Env[str, str], episode: Episode, stored: Episode | None, steps: int, out: Path | None
) -> None:
    person = Person()
    try:
        info = loop.begin(env, episode)
        _introduce(episode, stored.lessons if stored else [])
        if stored:
            info = _replay(env, episode, stored, steps, info)
        dot = " End an action with a line holding only a dot." if info.get("multiline") else ""
        say(f"\n{HELP}{dot}", "dim")
        with suppress(EOFError, KeyboardInterrupt):
            loop.act_and_evaluate(
                env, person, person, episode, info, watch=lambda e: show_reply(e.steps[-1])
            )
        if episode.outcome is None:
            episode.end(Verdict(Outcome.OUT_OF_STEPS, "The player stopped."))
        episode.unmet = [] if episode.won else env.get_wrapper_attr("unmet")()
    except (InputError, BrokenPipeError):
        raise
    except Exception as error:
        episode.end(Verdict(Outcome.ERROR, explain(error)))
    say()
    show_ending(without_secrets(episode), "Episode over: ")  # They may want to play again.
    if out:
        write(out, f"{json.dumps(episode.to_dict())}\n".encode())
        say(f"Saved to {out}.")
    if episode.broken:
        sys.exit(1)


def _introduce(episode: Episode, lessons: Sequence[str]) -> None:
    say(f"{episode.env} · {episode.task}", "dim")
    if episode.objective not in episode.intro:
        say(episode.objective, "bold")
    for lesson in lessons:
        say(f"Lesson that the actor had: {lesson}", "cyan")
    say(f"\n{episode.intro.strip()}")


def _replay(
    env: Env[str, str], episode: Episode, stored: Episode, steps: int, info: loop.Info
) -> loop.Info:
    if stored.fingerprint and stored.fingerprint != episode.fingerprint:
        _warn("this game is not the one that the run played: its fingerprint has changed.")
    bare = env.env if isinstance(env, Repair) else env  # The game must get what it got then.
    faithful, sent = True, [Step(s.sent or s.action, "", s.thought) for s in stored.steps[:steps]]
    for number, after in enumerate(loop.replay(bare, episode, sent, info), 1):
        old, new, info = stored.steps[number - 1], episode.steps[-1], after
        new.action, new.sent = old.action, old.sent
        show_step(number, new)
        if faithful and not (faithful := _same(old, new)):
            _warn(f"the replay differs from step {number}, where the run has: {old.observation}")
    return info


def _same(old: Step, new: Step) -> bool:
    # Some logs drop the first sentence of a reply.
    return "".join(new.observation.split()).endswith("".join(old.observation.split()))


def _warn(text: str) -> None:
    print(f"Warning: {printable(text)}", file=sys.stderr)


def _read(multiline: bool) -> str:
    first = _input("\n> ")
    if not multiline or first.startswith("/"):
        return first.strip()
    lines = [first]
    with suppress(EOFError):
        while lines[-1] != ".":
            lines.append(_input("  "))
        lines.pop()
    return "\n".join(lines).strip("\n")


def _input(prompt: str) -> str:
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 - importing it gives `input` editing and history.
        return input(prompt)
    line = input().rstrip("\r").removeprefix("\ufeff")
    say(prompt + line)  # A pipe does not echo.
    return line
