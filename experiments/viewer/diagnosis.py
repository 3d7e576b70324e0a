"""Which steps show what went wrong. Pages, graphs and the terminal all mark the same ones."""

from mulligan.agents.evaluators import Progress
from mulligan.experiments.loop import first_verdict
from mulligan.experiments.viewer.captions import last_step_decided
from mulligan.records import Episode, Verdict


def diagnosis(episode: Episode) -> Verdict | None:
    """The loop or stall that `progress` sees in an import which does not say."""
    if episode.won or episode.reason:
        return None
    found = first_verdict(episode, lambda _: Progress(10))
    return found[1] if found else None


def telling_steps(episode: Episode) -> list[int]:
    """Those that broke a secret, or else the evaluator's evidence. Being last proves nothing."""
    if episode.won:
        return []
    if broke := [number for number, step in enumerate(episode.steps, 1) if step.broke]:
        return broke
    if last_step_decided(episode) and episode.evidence == [len(episode.steps)]:
        return []
    seen = None if episode.evidence else diagnosis(episode)
    return list(seen.steps) if seen else episode.evidence


def marked_steps(episode: Episode) -> list[int]:
    """Those that show its verdict, which for a win is the winning step."""
    return episode.evidence if episode.solved else telling_steps(episode)
