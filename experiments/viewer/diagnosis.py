"""Which steps show what went wrong. Pages, graphs and the terminal all mark the same ones."""

from dataclasses import replace

from mulligan.agents.evaluators import Progress
from mulligan.records import LOST_IN_ENV, Episode, Verdict


def diagnosis(episode: Episode) -> Verdict | None:
    """The loop or stall that the default evaluator sees in an import which does not say."""
    if episode.won or episode.reason:
        return None
    evaluator, so_far = Progress(patience=10), replace(episode, steps=[])
    for step in episode.steps:
        so_far.steps.append(step)
        if isinstance(said := evaluator.evaluate(so_far), Verdict):
            return said
    return None


def telling_steps(episode: Episode) -> list[int]:
    """The steps that broke a secret, or else a cut's. A plain loss's last step need be no cause."""
    if episode.won:
        return []
    if broke := [number for number, step in enumerate(episode.steps, 1) if step.broke]:
        return broke
    if episode.reason == LOST_IN_ENV:
        return []
    seen = None if episode.evidence else diagnosis(episode)
    return list(seen.steps) if seen else episode.evidence


def marked_steps(episode: Episode) -> list[int]:
    """Those that show its verdict, which for a win is the winning step."""
    return episode.evidence if episode.solved else telling_steps(episode)
