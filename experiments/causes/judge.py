"""Replays an evaluator over uncut episodes: the wins it would cost and the steps it would save."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mulligan.agents.protocols import Evaluator
from mulligan.envs.registry import built_in_patience
from mulligan.experiments.analysis.stats import ratio_interval
from mulligan.experiments.reports.blocks import Block, Table
from mulligan.experiments.reports.formatting import count, percent, plural, span
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.schema import FILE
from mulligan.inputs import InputError
from mulligan.records import Episode, Key, Verdict, ended_by_evaluator, without_secrets

Factory = Callable[[Episode], Evaluator]
PATIENCES = (3, 4, 6, 8, 10, 12, 15, 20, 30)
_MANY_TASKS = 30


class Replay(NamedTuple):
    task: tuple[str, str]
    model: str
    won: bool
    steps: int
    stop: int  # The steps that would have been played.


def uncut_episodes(sources: Sequence[Path]) -> tuple[list[Episode], list[str]]:
    """The episodes of runs or files, and notes. Those that were cut are refused."""
    runs = [source for source in sources if _is_run(source)]
    if runs and len(sources) > 1:
        raise InputError("Give one run, or files of episodes.")
    run = RunReader(runs[0]) if runs else None
    episodes, notes = _from_run(run) if run else _from_files(sources)
    played_here = bool(run and run.settings)
    if cut := [episode for episode in episodes if was_cut(episode, played_here)]:
        raise InputError(
            f"{len(cut):,} of these {len(episodes):,} episodes were already cut by an evaluator "
            f"(the first is task {cut[0].task!r}, trial {cut[0].trial}), so nobody knows whether "
            "they would have won. Record episodes with `mulligan run --evaluator none`, or for a "
            "run, let some play on with --play-on N."
        )
    if not any(episode.steps and not episode.broken for episode in episodes):
        raise InputError("There is no finished episode with steps here, so nothing to replay.")
    if left_out := sum(e.broken or not e.steps for e in episodes):
        notes.append(f"Episodes with an error or no steps are not counted: {left_out:,}.")
    return episodes, notes


def stated_patiences(episodes: Sequence[Episode], source: Path) -> dict[str, int | None]:
    """What each env states: as a run recorded it, or else as the built-in env of that name does."""
    stored = RunReader(source).meta("env_patience", {}) if _is_run(source) else {}
    envs = dict.fromkeys(episode.env for episode in episodes)
    return {env: stored.get(env) or built_in_patience(env) for env in envs}


def _is_run(source: Path) -> bool:
    return source.is_dir() or source.name == FILE


def _from_files(files: Sequence[Path]) -> tuple[list[Episode], list[str]]:
    from mulligan.experiments.store.importing import read_files

    return read_files(files)


def _from_run(run: RunReader) -> tuple[list[Episode], list[str]]:
    uncut = [name for name, settings in run.arms.items() if settings.get("evaluator") == "none"]
    if not uncut or len(uncut) == len(run.arms):
        return list(run.episodes()), []
    note = f"Only arms with the evaluator none are replayed: {', '.join(uncut)}."
    return [episode for episode in run.episodes() if episode.arm in uncut], [note]


def was_cut(episode: Episode, played_here: bool = True) -> bool:
    had_steps_left = episode.max_steps is None or len(episode.steps) < episode.max_steps
    return had_steps_left and not episode.fork and ended_by_evaluator(episode, played_here)


def stopping_step(episode: Episode, factory: Factory) -> int | None:
    """After how many steps the evaluator would have stopped the episode. Notes have no effect."""
    episode = without_secrets(episode)
    # As in play, the evaluator must not see how the episode ends.
    so_far = dataclasses.replace(
        episode, steps=[], won=False, correct=None, outcome=None, judged=None
    )
    so_far.reason, so_far.evidence, so_far.unmet, so_far.lesson = "", [], [], None
    so_far.blamed = None
    evaluator = factory(so_far)
    for step in episode.steps[:-1] if episode.won else episode.steps:
        so_far.steps.append(step)
        if isinstance(evaluator.evaluate(so_far), Verdict):
            return len(so_far.steps)
    return None


def judge(episodes: Sequence[Episode], factory: Factory) -> dict[str, Any]:
    """The figures in all and by model, and where each episode would have been cut."""
    played = played_once(episodes)
    stops = {key: stopping_step(episode, factory) for key, episode in played.items()}
    cuts = [stops.get(episode.paid_by) for episode in episodes]
    replays = [
        Replay(key[:2], e.model or "unknown", e.won, len(e.steps), stops[key] or len(e.steps))
        for key, e in played.items()
        if e.steps
    ]
    models = defaultdict(list)
    for replay in replays:
        models[replay.model].append(replay)
    by_model = {model: measure(models[model]) for model in sorted(models)}
    return measure(replays) | {"by_model": by_model, "cuts": cuts}


def played_once(episodes: Sequence[Episode]) -> dict[Key, Episode]:
    """A first trial that arms share was played once, and counts once."""
    return {e.paid_by: e for e in episodes if not (e.broken or e.fork)}


def measure(replays: Iterable[Replay]) -> dict[str, Any]:
    wins: dict[tuple[str, str], list[Replay]] = defaultdict(list)
    losses: dict[tuple[str, str], list[Replay]] = defaultdict(list)
    for replay in replays:
        (wins if replay.won else losses)[replay.task].append(replay)
    cut = [(sum(r.stop < r.steps for r in task), len(task)) for task in wins.values()]
    saved = [
        (sum(r.steps - r.stop for r in task), sum(r.steps for r in task))
        for task in losses.values()
    ]
    return {
        "wins": sum(total for _, total in cut),
        "wins_cut": sum(part for part, _ in cut),
        "wins_cut_interval": ratio_interval(cut),
        "lost_steps": sum(total for _, total in saved),
        "steps_saved": sum(part for part, _ in saved),
        "steps_saved_interval": ratio_interval(saved),
    }


def trade_off(episodes: Sequence[Episode], at: Callable[[int], Factory]) -> list[dict[str, Any]]:
    """The figures in all for each value of patience."""
    rows = [{"patience": patience} | judge(episodes, at(patience)) for patience in PATIENCES]
    return [{k: v for k, v in row.items() if k not in ("by_model", "cuts")} for row in rows]


def judgement_blocks(result: dict[str, Any]) -> Iterator[Block]:
    header = ["wins cut", "share (95%)", "steps saved", "share (95%)"]
    models = list(result["by_model"].items())
    rows = [[name, *_row(figures)] for name, figures in models]
    rows += [["all", *_row(result)]] if len(models) > 1 else []
    yield Table("By model", ["model", *header], rows)
    if result["by_patience"]:
        rows = [[str(row["patience"]), *_row(row)] for row in result["by_patience"]]
        yield Table("By patience", ["patience", *header], rows)
    if tokens := result["tokens"]:
        yield f"Calls that judging made: {tokens['calls']:,}. Tokens: {count(tokens['total'])}."
    yield from (f"Note: {note}" for note in result["notes"])
    cut, cut_share, saved, saved_share = _row(result)
    patience = f" at patience {result['patience']}" if result["patience"] else ""
    yield (
        f"The evaluator {result['evaluator']}{patience} would have cut {cut} wins, {cut_share}, "
        f"and saved {saved} steps of lost episodes, {saved_share}."
    )
    if "risk" in result:
        yield _advice(result)


def _advice(result: dict[str, Any]) -> str:
    risk = f"{100 * result['risk']:g}%"
    if result["patience"]:
        few = (
            " So few say little of others: record more."
            if result["tasks_won"] < _MANY_TASKS
            else ""
        )
        return (
            f"Use --patience {result['patience']}. It is the lowest that cuts under {risk} of wins "
            f"with 95% confidence (at most {percent(result['wins_cut_at_most'], 2)}), for this "
            f"player and step limit, on {plural(result['tasks_won'], 'task')}.{few}"
        )
    return (
        f"{plural(result['wins'], 'win')} cannot show that any patience cuts under {risk} of wins. "
        f"That needs at least {plural(result['more_wins_needed'], 'more win')}."
    )


def _row(figures: dict[str, Any]) -> list[str]:
    cells = []
    for part, whole in (("wins_cut", "wins"), ("steps_saved", "lost_steps")):
        cells.append(f"{count(figures[part])} of {count(figures[whole])}")
        if figures[whole]:
            share, interval = figures[part] / figures[whole], figures[f"{part}_interval"]
            cells.append(f"{percent(share, 1)} ({span(interval, 1)})")
        else:
            cells.append("share unknown")
    return cells
