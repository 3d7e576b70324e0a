"""A control: the previous transcript, with no reflection."""

from mulligan.agents.transcript import quote
from mulligan.records import Episode, Task
from mulligan.tokens import estimate_tokens


class LastEpisode:
    """Its first steps are left out where it would fill over a quarter of a stated context."""

    per_task = starts_empty = True
    recalls_from, reads_lessons = "transcript", False

    def __init__(self, context: int | None) -> None:
        self._room = context and context // 4
        self._last: dict[Task, str] = {}

    def remember(self, episode: Episode) -> None:
        self._last.pop((episode.env, episode.task), None)
        steps = len(episode.steps)
        while not episode.won:
            text = self._transcript(episode, steps)
            if not self._room or steps <= 1 or estimate_tokens(text) <= self._room:
                self._last[episode.env, episode.task] = text
                return
            steps //= 2

    def recall(self, episode: Episode) -> list[str]:
        text = self._last.get((episode.env, episode.task))
        return [text] if text else []

    def _transcript(self, episode: Episode, last: int) -> str:
        quoted = quote(episode, last)
        lines = ["Your last attempt failed. Its transcript:"]
        if quoted["left_out"]:
            lines.append(f"(The first {quoted['left_out']} steps are left out.)")
        for step in quoted["steps"]:
            lines += [f"Thought: {step.thought}"] if step.thought else []
            lines += [f"> {step.action}", step.observation]
        return "\n".join(lines)
