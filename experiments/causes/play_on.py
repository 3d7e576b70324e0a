"""What an evaluator cost a run, judged from a sample of the episodes that it cut, played on."""

import math
from collections.abc import Iterable, Iterator, Sequence

from mulligan.experiments.analysis.repeats import totals
from mulligan.experiments.analysis.stats import ratio_interval
from mulligan.experiments.causes.forks import Forks, Result
from mulligan.experiments.causes.judge import lets_all_end, played_once, was_cut
from mulligan.experiments.reports.blocks import Block
from mulligan.experiments.reports.formatting import count, percent, plural, span
from mulligan.experiments.store.forks import Fork
from mulligan.inputs import InputError, unknown
from mulligan.records import Episode
from mulligan.seeds import seed_for


class CostOfCuts(Result):
    """As `judge` has them, `wins` and `lost_steps` are those that a run with no cuts would have."""

    def play_on(self, forks: Forks, size: int, arm: str | None) -> None:
        run, arms = forks.store, forks.store.arms
        if arm is not None and arm not in arms:
            raise unknown("arm", arm, arms)
        watched = [e for e in run.episodes(arm=arm) if not lets_all_end(arms[e.arm])]
        episodes = list(played_once(watched).values())
        if not (cut := sample(episodes, size, run.settings["seed"])):
            raise InputError(
                f"No evaluator cut an episode of {arm or run.folder}, so none can play on. Without "
                "--play-on, judge says what one would have cut."
            )
        asked = forks.checked([Fork(e.paid_by, len(e.steps), uncut=True) for e in cut])
        steps = sum((episode.max_steps or 0) - len(episode.steps) for episode in cut)
        forks.say(
            f"This plays on {len(cut):,} of the cut episodes, for at most {steps:,} steps in all."
        )
        self.estimate(episodes, forks.play(asked))

    def estimate(self, episodes: Sequence[Episode], forks: Sequence[Episode]) -> None:
        lost = [fork for fork in forks if not fork.won]
        self.models = sorted({episode.model or "unknown" for episode in episodes})
        self.episodes, self.cut = len(episodes), sum(map(was_cut, episodes))
        self.played_on, self.then_won = len(forks), len(forks) - len(lost)
        weight = self.cut / len(forks)
        self.wins_cut = weight * self.then_won
        self.wins = sum(episode.won for episode in episodes) + self.wins_cut
        self.wins_cut_interval = _interval(episodes, forks) if self.wins else None
        ended = sum(len(e.steps) for e in episodes if not (e.won or was_cut(e)))
        self.lost_steps = ended + weight * sum(len(fork.steps) for fork in lost)
        self.steps_saved = weight * sum(len(fork.steps) - fork.replayed for fork in lost)

    def blocks(self) -> Iterator[Block]:
        yield f"Played by: {', '.join(self.models)}"
        yield (
            f"The evaluator cut {self.cut:,} of {plural(self.episodes, 'episode')}. Of "
            f"{self.played_on:,} that played on, {self.then_won:,} then won."
        )
        about = "about " if self.played_on < self.cut else ""
        if self.wins:
            share, interval = percent(self.wins_cut / self.wins, 1), span(self.wins_cut_interval, 1)
            wins = f"{count(self.wins_cut)} of {count(self.wins)} wins"
            yield f"So it cut {about}{wins}: {share} (95% interval {interval})."
        else:
            yield "Nothing was won, with or without it, so the share of wins cut is unknown."
        if self.lost_steps:
            saved = percent(self.steps_saved / self.lost_steps, 1)
            yield f"It saved {about}{saved} of the steps of lost episodes."


def sample(episodes: Sequence[Episode], size: int, seed: int) -> list[Episode]:
    """A larger one holds a smaller, so that asking for more pays only for the rest."""
    cut = filter(was_cut, episodes)
    return sorted(cut, key=lambda e: seed_for(seed, "play on", *e.paid_by.stated().values()))[:size]


def _interval(episodes: Sequence[Episode], forks: Sequence[Episode]) -> list[float]:
    """The odds of a win being cut are a product: cuts for each win, times the share that then win.

    The two intervals are combined on the log scale, by Zou and Donner's method (MOVER).
    """
    cuts = _share((e, was_cut(e)) for e in episodes if e.won or was_cut(e))
    odds = [share / (1 - share) if share < 1 else math.inf for share in cuts]
    chance = _share((fork, fork.won) for fork in forks)
    ends = []
    for side, sign in ((1, -1), (2, 1)):
        if all(0 < figure < math.inf for figure in (odds[0], odds[side], chance[0])):
            spread = math.hypot(math.log(odds[side] / odds[0]), math.log(chance[side] / chance[0]))
            end = odds[0] * chance[0] * math.exp(sign * spread)
        else:  # With no win in the run or in the sample, there is no middle to start from.
            end = odds[side] * chance[side]
        ends.append(end / (1 + end) if end < math.inf else 1.0)
    return ends


def _share(cases: Iterable[tuple[Episode, bool]]) -> list[float]:
    """The share of hits, and the two ends of its interval."""
    parts = list(totals((episode.key.env_task, hit) for episode, hit in cases).values())
    share = sum(hits for hits, _ in parts) / sum(total for _, total in parts)
    return [share, *(ratio_interval(parts) or ())]
