"""What a graph is asked to show: episodes as tracks, each with its name, colour and marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle

from mulligan.experiments.viewer.captions import standing
from mulligan.experiments.viewer.diagnosis import marked_steps
from mulligan.experiments.viewer.graphs.situations import Departure, departure
from mulligan.records import Episode

LOSS_COLOURS = [f"series-{number}" for number in (0, 1, 3, 4, 5)]  # The other one is a green.


@dataclass(frozen=True, slots=True)
class Track:
    episode: Episode
    name: str
    colour: str  # A name in `labels.COLOURS`.
    evidence: frozenset[int]  # The steps that show its verdict.
    turn: Departure | None = None  # From the track before it.
    notes: dict[int, list[str]] = field(default_factory=dict)  # By step.

    @property
    def accent(self) -> str:
        """The colour of its evidence. An import may have run on past its loop."""
        outcome = standing(self.episode)
        return "loop" if outcome == "out_of_steps" else outcome


def tracks_of(episodes: Sequence[Episode]) -> list[Track]:
    """Green is kept for a win."""
    others = cycle(LOSS_COLOURS)
    winner = next((episode for episode in episodes if episode.won and episode.solved), None)
    tracks: list[Track] = []
    for episode in episodes:
        notes = {
            n: ["broke a secret" if n > episode.replayed else "copied, had broken a secret"]
            for n, step in enumerate(episode.steps, 1)
            if step.broke
        }
        name = "the fork" if episode.fork else f"trial {episode.trial}"
        turn = departure(tracks[-1].episode, episode) if tracks else None
        colour = "won" if episode is winner else next(others)
        tracks.append(Track(episode, name, colour, frozenset(marked_steps(episode)), turn, notes))
    return tracks
