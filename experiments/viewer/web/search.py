"""Finding the episodes that have some words. `search.js` does the same for a saved file."""

import re
from collections.abc import Callable, Iterable

from mulligan.experiments.viewer.web.addresses import address
from mulligan.records import Episode, Key

_BEFORE, _AFTER = 24, 90  # Characters around a hit.
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")  # Quotes, as keyboards have them.


class Index:
    def __init__(self, episodes: Iterable[Episode], name_of: Callable[[Key], str]) -> None:
        episodes = list(episodes)
        written = {(episode.key.series, episode.lesson) for episode in episodes}
        self._said = {}
        for episode in episodes:
            # A task's own lesson is found where it was written, and any other where it was given.
            given = [text for text in episode.lessons if (episode.key.series, text) not in written]
            self._said[address("episode", episode.key)] = _said(
                episode, name_of(episode.key), given
            )

    def hits(self, query: str) -> dict[str, str]:
        """The episodes that have every word and quoted phrase, each with the text at the first."""
        query = query.translate(_STRAIGHT)
        terms = [" ".join((a or b).split()) for a, b in re.findall(r'"([^"]*)"|([^\s"]+)', query)]
        terms = [term.lower() for term in terms if term] or [""]
        found = {}
        for name, said in self._said.items():
            lower = said.lower().replace("\u2019", "'").replace("\u2018", "'")
            if all(term in lower for term in terms):
                at = lower.find(" ".join(terms))
                at = lower.find(terms[0]) if at < 0 else at
                found[name] = said[max(0, at - _BEFORE) : at + _AFTER]
        return found


def _said(episode: Episode, name: str, given: list[str]) -> str:
    steps = (text for s in episode.steps for text in (s.thought, s.action, s.observation))
    about = episode.objective, episode.env, episode.task, episode.arm, episode.model, name
    texts = filter(None, [*about, *given, episode.intro, *steps, episode.lesson])
    return " ".join(" · ".join(texts).split())
