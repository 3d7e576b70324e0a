"""What an evaluator cost a run, judged from a sample of the episodes that it cut, played on."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mulligan.experiments.analysis.stats import ratio_interval
from mulligan.experiments.causes.judge import played_once, was_cut
from mulligan.experiments.reports.blocks import Block
from mulligan.experiments.reports.formatting import count, percent, plural, span
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError, unknown
from mulligan.records import Episode
from mulligan.seeds import seed_for


def judged_episodes(run: RunReader, arm: str | None) -> list[Episode]:
    """Those that an evaluator watched, each once."""
    if arm is not None and arm not in run.arms:
        raise unknown("arm", arm, run.arms)
    watched = {name for name, settings in run.arms.items() if settings.get("evaluator") != "none"}
    episodes = [*played_once([e for e in run.episodes(arm=arm) if e.arm in watched]).values()]
    if not any(map(was_cut, episodes)):
        raise InputError(
            f"No evaluator cut an episode of {arm or run.folder}, so none can play on. Without "
            "--play-on, judge says what one would have cut."
        )
    return episodes


def sample(episodes: Sequence[Episode], size: int, seed: int) -> list[Episode]:
    """A larger one holds a smaller, so that asking for more pays only for the rest."""
    cut = filter(was_cut, episodes)
    return sorted(cut, key=lambda episode: seed_for(seed, "play on", *episode.paid_by))[:size]


def cost_of_cuts(episodes: Sequence[Episode], forks: Sequence[Episode]) -> dict[str, Any]:
    """As `judge` has them, `wins` and `lost_steps` are those that a run with no cuts would have."""
    cut, won = sum(map(was_cut, episodes)), sum(episode.won for episode in episodes)
    weight, lost = cut / len(forks), [fork for fork in forks if not fork.won]
    wins_cut = weight * (len(forks) - len(lost))
    ended = sum(len(e.steps) for e in episodes if not (e.won or was_cut(e)))
    return {
        "models": sorted({episode.model or "unknown" for episode in episodes}),
        "episodes": len(episodes),
        "cut": cut,
        "played_on": len(forks),
        "then_won": len(forks) - len(lost),
        "wins": won + wins_cut,
        "wins_cut": wins_cut,
        "wins_cut_interval": _interval(episodes, forks) if won + wins_cut else None,
        "lost_steps": ended + weight * sum(len(fork.steps) for fork in lost),
        "steps_saved": weight * sum(len(fork.steps) - fork.replayed for fork in lost),
    }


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
    by_task: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for episode, hit in cases:
        by_task[episode.key[:2]].append(hit)
    parts = [(sum(hits), len(hits)) for hits in by_task.values()]
    share = sum(hits for hits, _ in parts) / sum(total for _, total in parts)
    return [share, *(ratio_interval(parts) or ())]


def play_on_blocks(result: dict[str, Any]) -> Iterator[Block]:
    yield f"Played by: {', '.join(result['models'])}"
    yield (
        f"The evaluator cut {result['cut']:,} of {plural(result['episodes'], 'episode')}. Of "
        f"{result['played_on']:,} that played on, {result['then_won']:,} then won."
    )
    about = "about " * (result["played_on"] < result["cut"])
    if result["wins"]:
        share = percent(result["wins_cut"] / result["wins"], 1)
        yield (
            f"So it cut {about}{count(result['wins_cut'])} of {count(result['wins'])} wins: "
            f"{share} (95% interval {span(result['wins_cut_interval'], 1)})."
        )
    else:
        yield "Nothing was won, with or without it, so the share of wins that it cuts is unknown."
    if result["lost_steps"]:
        saved = percent(result["steps_saved"] / result["lost_steps"], 1)
        yield f"It saved {about}{saved} of the steps of lost episodes."
