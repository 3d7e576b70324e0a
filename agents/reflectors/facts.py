"""A lesson written by code: the verdict and what was seen, with no diagnosis and no plan."""

import textwrap

from mulligan.memory.records import Episode, Lesson

MAX_CHARACTERS = 1800


class FactsReflector:
    def reflect(self, episode: Episode) -> Lesson:
        seen: dict[str, str] = {}
        for step in episode.steps:
            if step.action and not step.rejected:
                seen.setdefault(step.observation, step.action)
        # Every step gets an equal share, so that a long episode does not lose its end.
        width = max(MAX_CHARACTERS // max(len(seen), 1), 60)
        lines = [f"Trial {episode.trial} ended: {episode.outcome}. {episode.reason}".strip()]
        lines += [textwrap.shorten(f"{action}: {text}", width) for text, action in seen.items()]
        if rejected := dict.fromkeys(s.action for s in episode.steps if s.rejected and s.action):
            lines.append(textwrap.shorten(f"No effect: {'; '.join(rejected)}", 300))
        return Lesson("\n".join(lines), "rules")
