"""A lesson written by code: the verdict and what was seen, with no diagnosis and no plan."""

import textwrap

from mulligan.records import Episode, Lesson

LINE = 400  # Characters for each observation. The window holds the whole to its own budget.


class FactsReflector:
    def reflect(self, episode: Episode) -> Lesson:
        seen: dict[str, str] = {}
        for step in episode.steps:
            if step.action and not step.rejected:
                seen.setdefault(step.observation, step.action)
        lines = [f"Trial {episode.trial} ended: {episode.outcome}. {episode.reason}".strip()]
        lines += [textwrap.shorten(f"{action}: {text}", LINE) for text, action in seen.items()]
        if rejected := dict.fromkeys(s.action for s in episode.steps if s.rejected and s.action):
            lines.append(textwrap.shorten(f"No effect: {'; '.join(rejected)}", 300))
        return Lesson("\n".join(lines), "rules")
