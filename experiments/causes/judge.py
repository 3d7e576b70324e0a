"""Replays an evaluator over uncut episodes: the wins it would cost and the steps it would save."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from mulligan.agents.evaluators import Progress
from mulligan.agents.protocols import Evaluator
from mulligan.envs.registry import built_in_patience
from mulligan.experiments.analysis.spending import Spending
from mulligan.experiments.analysis.stats import ALPHA, ratio_interval, upper_bound
from mulligan.experiments.causes.evaluator_factory import EvaluatorFactory
from mulligan.experiments.config.values import as_table
from mulligan.experiments.loop import first_verdict
from mulligan.experiments.reports.blocks import Block, Table
from mulligan.experiments.reports.formatting import count, percent, plural, span
from mulligan.experiments.store.importing import read_files
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.schema import FILE
from mulligan.inputs import InputError
from mulligan.records import Episode, Key, Task

Factory = Callable[[Episode], Evaluator]
Stop = tuple[Episode, int | None]  # With the steps after which it would have been cut.
PATIENCES = (3, 4, 6, 8, 10, 12, 15, 20, 30)
MOST_PATIENCE = 10_000
_MANY_TASKS = 30


class TradeOff:
    def __init__(self, stops: Iterable[Stop]) -> None:
        wins: dict[Task, list[bool]] = defaultdict(list)
        losses: dict[Task, list[tuple[int, int]]] = defaultdict(list)
        for episode, stop in (pair for pair in stops if pair[0].steps):
            steps, task = len(episode.steps), episode.key.env_task
            if episode.won:
                wins[task].append(stop is not None)
            else:
                losses[task].append((steps - (stop or steps), steps))
        cut = [(sum(own), len(own)) for own in wins.values()]
        saved = [(sum(part for part, _ in own), sum(n for _, n in own)) for own in losses.values()]
        self.wins, self.wins_cut = sum(n for _, n in cut), sum(part for part, _ in cut)
        self.lost_steps, self.steps_saved = sum(n for _, n in saved), sum(part for part, _ in saved)
        self.wins_cut_interval = ratio_interval(cut)
        self.steps_saved_interval = ratio_interval(saved)

    @property
    def cells(self) -> list[str]:
        cells: list[str] = []
        for part, whole, interval in (
            (self.wins_cut, self.wins, self.wins_cut_interval),
            (self.steps_saved, self.lost_steps, self.steps_saved_interval),
        ):
            share = f"{percent(part / whole, 1)} ({span(interval, 1)})" if whole else None
            cells += f"{count(part)} of {count(whole)}", share or "share unknown"
        return cells


class AtPatience(TradeOff):
    def __init__(self, episodes: Sequence[Episode], patience: int) -> None:
        self.patience = patience
        super().__init__(stops_of(episodes, lambda _: Progress(patience)).values())


class Judgement(TradeOff):
    """What `mulligan judge` finds. With a `risk`, it chooses the patience."""

    stopped = None  # It plays nothing, and so never ends early.

    def __init__(
        self,
        sources: Sequence[Path],
        evaluator: str,
        patience: int | None,
        risk: float | None,
        settings: dict[str, Any],
    ) -> None:
        runs = [source for source in sources if source.is_dir() or source.name == FILE]
        if runs and len(sources) > 1:
            raise InputError("Give one run, or files of episodes.")
        run = RunReader(runs[0]) if runs else None
        episodes, self.notes = _from_run(run) if run else read_files(sources)
        self.notes += _require_uncut(episodes)
        recorded = {env: own.patience for env, own in run.manifest.envs.items()} if run else {}
        stated = {e: recorded.get(e) or built_in_patience(e) for e in {x.env for x in episodes}}
        self.evaluator, self.patience, self._risk = evaluator, patience, risk
        if risk:
            self._choose_patience(episodes, risk)
        given = {"evaluator": evaluator, "patience": self.patience} | settings
        factory = EvaluatorFactory(given, stated)
        with factory.storing_calls(sources[0]):
            stops = stops_of(episodes, factory)
        super().__init__(stops.values())
        models = defaultdict(list)
        for episode, stop in (pair for pair in stops.values() if pair[0].steps):
            models[episode.model or "unknown"].append((episode, stop))
        self.by_model = {name: TradeOff(models[name]) for name in sorted(models)}
        self.cuts = [stops.get(episode.paid_by, (episode, None))[1] for episode in episodes]
        self.by_patience = [AtPatience(episodes, n) for n in PATIENCES if evaluator == "progress"]
        self.tokens = Spending([("evaluator", factory.spend)]) if factory.spend.calls else None
        if evaluator == "progress" and len({*stated.values()}) == 1 and not risk:
            self.patience = patience or stated.popitem()[1]

    def _choose_patience(self, episodes: Sequence[Episode], risk: float) -> None:
        """The one that saves the most steps while the share of wins cut stays under the risk.

        Patiences are tried from the most cautious down, as far as the first that fails. In that
        fixed order no correction is needed for trying many.
        """
        wins = [e for e in played_once(episodes).values() if e.won and e.steps]
        totals = Counter(win.key.env_task for win in wins)
        needs = [(_least_patience(win), win.key.env_task) for win in wins]
        self.wins_cut_at_most: float | None = None
        # Between two wins' needs the same wins are cut, and the lowest patience saves the most.
        for patience in sorted({1, *(min(need, MOST_PATIENCE) for need, _ in needs)}, reverse=True):
            cut = Counter(task for need, task in needs if need > patience)
            bound = upper_bound([(cut[task], total) for task, total in totals.items()])
            if bound > risk:
                break
            self.patience, self.wins_cut_at_most = patience, bound
        enough = math.ceil(math.log(ALPHA) / math.log1p(-risk))  # If none of them is cut.
        self.more_wins_needed = 0 if self.patience else max(enough - len(wins), 1)
        self.risk, self.tasks_won = risk, len(totals)

    def blocks(self) -> Iterator[Block]:
        header = ["wins cut", "share (95%)", "steps saved", "share (95%)"]
        rows = [[name, *figures.cells] for name, figures in self.by_model.items()]
        rows += [["all", *self.cells]] if len(rows) > 1 else []
        yield Table("By model", ["model", *header], rows)
        if rows := [[str(row.patience), *row.cells] for row in self.by_patience]:
            yield Table("By patience", ["patience", *header], rows)
        if tokens := self.tokens:
            yield f"Calls that judging made: {tokens.calls:,}. Tokens: {count(tokens.total)}."
        yield from (f"Note: {note}" for note in self.notes)
        cut, cut_share, saved, saved_share = self.cells
        patience = f" at patience {self.patience}" if self.patience else ""
        yield (
            f"The evaluator {self.evaluator}{patience} would have cut {cut} wins, {cut_share}, "
            f"and saved {saved} steps of lost episodes, {saved_share}."
        )
        if self._risk and self.patience:
            few = " So few say little of others: record more."
            few = few if self.tasks_won < _MANY_TASKS else ""
            yield (
                f"Use --patience {self.patience}. It is the lowest that cuts under "
                f"{100 * self.risk:g}% of wins with 95% confidence (at most "
                f"{percent(self.wins_cut_at_most, 2)}), for this player and step limit, on "
                f"{plural(self.tasks_won, 'task')}.{few}"
            )
        elif self._risk:
            yield (
                f"{plural(self.wins, 'win')} cannot show that any patience cuts under "
                f"{100 * self.risk:g}% of wins. That needs at least "
                f"{plural(self.more_wins_needed, 'more win')}."
            )


def stops_of(episodes: Sequence[Episode], factory: Factory) -> dict[Key, Stop]:
    """An evaluator's notes have no effect here."""
    verdicts = {key: (e, first_verdict(e, factory)) for key, e in played_once(episodes).items()}
    return {key: (e, found[0] if found else None) for key, (e, found) in verdicts.items()}


def _require_uncut(episodes: Sequence[Episode]) -> list[str]:
    """Gives notes."""
    if cut := list(filter(was_cut, episodes)):
        raise InputError(
            f"{len(cut):,} of these {len(episodes):,} episodes were already cut by an evaluator "
            f"(the first is task {cut[0].task!r}, trial {cut[0].trial}), so nobody knows whether "
            "they would have won. Record episodes with no --evaluator, or for a "
            "run, let some play on with --play-on N."
        )
    if not any(episode.steps and not episode.broken for episode in episodes):
        raise InputError("There is no finished episode with steps here, so nothing to replay.")
    left_out = sum(e.broken or not e.steps for e in episodes)
    note = f"Episodes with an error or no steps are not counted: {left_out:,}."
    return [note] if left_out else []


def _from_run(run: RunReader) -> tuple[list[Episode], list[str]]:
    uncut = [name for name, settings in run.arms.items() if lets_all_end(settings)]
    if not uncut or len(uncut) == len(run.arms):
        return list(run.episodes()), []
    note = f"Only arms whose evaluator stops nothing are replayed: {', '.join(uncut)}."
    return [episode for episode in run.episodes() if episode.arm in uncut], [note]


def lets_all_end(settings: dict[str, Any]) -> bool:
    return as_table(settings.get("evaluator")).get("use") in ("none", "watch")


def was_cut(episode: Episode) -> bool:
    had_steps_left = episode.max_steps is None or len(episode.steps) < episode.max_steps
    return had_steps_left and not episode.fork and episode.by_evaluator


def played_once(episodes: Sequence[Episode]) -> dict[Key, Episode]:
    """A first trial that arms share was played once, and counts once."""
    return {e.paid_by: e for e in episodes if not (e.broken or e.fork)}


def _least_patience(win: Episode) -> int:
    """More patience never cuts sooner, so the least that spares the win can be bisected for."""

    def spares(patience: int) -> bool:
        return first_verdict(win, lambda _: Progress(patience)) is None

    return 1 + bisect.bisect_left(range(1, MOST_PATIENCE + 1), True, key=spares)
