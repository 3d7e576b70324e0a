"""The tests by forks that put one loss of a stream down to a cause."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from mulligan.agents.models.context import recall_limit
from mulligan.experiments.causes.forks import Forks
from mulligan.experiments.causes.hindsight import Hindsight, Known, breaks
from mulligan.experiments.store.forks import Fork
from mulligan.experiments.store.history import (
    entries_after,
    held_and_removed,
    sources_of,
    turns_before,
)
from mulligan.experiments.store.losses import ForkTest, Given, Loss, LossCause
from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import Entry
from mulligan.records import Episode, Key, Outcome
from mulligan.tokens import how_many_fit

# Wald's sequential test of a player who knows (95% pass) against one who guesses (55%), with errors
# of about 5%: a pass adds a point, a failure takes away four, and six either way end it.
PENALTY, ENOUGH = 4, 6
MOST_TESTS = 6  # Of one loss.
FEW = 3  # The likeliest entries are tried first, since the rest could drown them too.


@dataclass(frozen=True)
class LostEpisode:
    key: Key
    known: dict[str, Known]
    blamed: list[str]  # The ids of the secrets that it broke, though it could have known better.
    was_shown: bool  # Else only a saved memory could have known them.
    is_first_contact: bool
    hindsight: Hindsight
    seen: int  # How many episodes its memory had been shown.

    @classmethod
    def of(cls, episode: Episode, hindsight: Hindsight, has_saved: bool) -> "LostEpisode":
        """Nobody knows what a saved memory had been shown, so it may have known any secret."""
        known = hindsight.known(episode)
        broke: list[tuple[str, str | None]] = [*breaks(episode)]
        by_the_game = episode.outcome == Outcome.LOST and not episode.by_evaluator
        if not broke and by_the_game and episode.floor != 1:  # The env does not say which.
            is_all_known = all(each.is_settled for each in known.values())
            broke = [(id, None) for id in known if is_all_known or not known[id].is_settled]
        foreseen = [id for id, mistake in broke if known[id].foresees(mistake)]
        blamed = foreseen or [id for id, _ in broke if has_saved]
        is_first, seen = bool(broke) and not blamed, len(hindsight.shown)
        return cls(episode.key, known, blamed, bool(foreseen), is_first, hindsight, seen)


class Inquest:
    """Its forks start afresh, and are told the task's other secrets, so that only one is tried."""

    def __init__(self, forks: Forks, lost: LostEpisode) -> None:
        self._forks, self._lost, self._tests = forks, lost, list[ForkTest]()
        parent = forks.store.episode(lost.key)
        assert parent
        self._parent, arm = parent, forks.player_of(parent, None)
        forks.require_a_reader(arm, parent)
        self._has_entries, self._is_in_doubt = arm.has_entries, False
        entries, removed = self._entries() if arm.has_entries and lost.blamed else ([], [])
        room = recall_limit(recall_limit(MOST_TOKENS, arm.settings.context), parent.context)
        self.entries, self._removed = (
            some[: how_many_fit((entry.text for entry in some), room)]
            for some in (entries, removed[:FEW])
        )
        self._all_fit = len(self.entries) == len(entries)

    def hold(self, plain: Fork, times: int) -> Loss:
        """`plain` is the fork that changes nothing, and `times` the most in one test."""
        self._plain, self._times = plain, times
        cause, entries = self._cause()
        if cause == "not_written" and (removed := self._enough("removed", self._removed)):
            return Loss(self._lost.key, cause, tests=self._tests, removed=[e.id for e in removed])
        recalled = [entry.id for entry in entries if self._was_given(entry)]
        unrecalled = [entry.id for entry in entries if entry.id not in recalled]
        return Loss(self._lost.key, cause, recalled, unrecalled, self._tests)

    def _cause(self) -> tuple[LossCause, list[Entry]]:
        """With the entries that show it."""
        recalled = [entry for entry in self.entries if self._was_given(entry)]
        unrecalled = [entry for entry in self.entries if entry not in recalled]
        if enough := self._enough("recalled", recalled):
            # If it mostly wins with all that it was given, the loss was a slip.
            is_drowned = self._wins("lessons", self._parent.lessons) is False
            return "drowned" if is_drowned else "unknown", enough
        if unrecalled and (enough := self._enough("entries", unrecalled + recalled)):
            return "not_recalled", enough
        were_of_no_use = self._has_entries and self._all_fit and not self._is_in_doubt
        when_told = self._wins("secret", [])
        if when_told and were_of_no_use and self._lost.was_shown:
            return "not_written", self.entries
        return "player" if when_told is False else "unknown", self.entries

    def _enough(self, given: Given, entries: list[Entry]) -> list[Entry]:
        """Those of the entries that it wins with, if any."""
        for some in (entries[:FEW], entries) if len(entries) > FEW else (entries,):
            texts = [entry.text for entry in sorted(some, key=lambda entry: entry.id)]
            if wins := bool(some) and self._wins(given, texts):
                return some
            self._is_in_doubt = wins is None
        return []

    def _wins(self, given: Given, lessons: list[str]) -> bool | None:
        """None if the forks do not settle it."""
        parent, doubted = self._parent, [] if given == "secret" else self._lost.blamed
        told = [said for id, said in parent.secrets.items() if id not in doubted]
        lessons = [*lessons, " ".join(told)] if told and doubted else [*lessons, *told]
        fork = replace(self._plain, lessons=None if lessons == parent.lessons else lessons)
        passed = times = points = 0
        enough = min(ENOUGH, self._times)
        while abs(points) < enough and times < self._times:
            # Never with the parent's own seeds, whose outcome is known.
            if not (played := self._forks.play_one(replace(fork, draw=times + 2))):
                break
            times, passed = times + 1, passed + self._passes(played, doubted)
            points = passed - PENALTY * (times - passed)
        self._tests.append(ForkTest(given, fork.parameters.lessons, passed, times))
        return points > 0 if abs(points) >= enough else None

    def _passes(self, fork: Episode, doubted: list[str]) -> bool:
        """So does a guess that nothing had ruled out, since no memory could have done better."""
        known = self._lost.known
        is_open = {id for id in doubted if known[id].ruled_out and not known[id].is_settled}
        fair = [id in is_open and not known[id].foresees(how) for id, how in breaks(fork)]
        return fork.solved or (bool(fair) and all(fair))

    def _entries(self) -> tuple[list[Entry], list[Entry]]:
        """Those held and those removed, from episodes which met the secret, the likeliest first."""
        lost, run = self._lost, self._forks.store
        secrets = {id: self._parent.secrets[id] for id in lost.blamed}
        topics = {topic for id in secrets for topic in lost.known[id].topics}
        rank = {
            shown.key: (not shown.proved.isdisjoint(secrets.values()), place)
            for place, shown in enumerate(lost.hindsight.shown[: lost.seen])
            # What an episode showed of a secret that has changed since is no revelation of it.
            if shown.topics & topics
            and all(shown.secrets.get(id, said) == said for id, said in secrets.items())
        }
        turns = turns_before(run, lost.key)
        sources = sources_of(turns, {shown.key: shown.words for shown in lost.hindsight.shown})
        saved = {entry.id for entry in entries_after(run, lost.key.arm, [])}

        def ranked(entries: Iterable[Entry]) -> list[Entry]:
            found = []
            for entry in entries:
                ranks = [rank[key] for key in sources[entry.id] if key in rank]
                if ranks or entry.id in saved:
                    found.append((max(ranks, default=(False, -1)), -entry.id, entry))
            return [entry for *_, entry in sorted(found, reverse=True)]

        held, removed = held_and_removed(run, lost.key.arm, turns)
        return ranked(held), ranked(removed)

    def _was_given(self, entry: Entry) -> bool:
        """It may have been reworded, or put into a longer text. A limit cuts only a lone one."""
        parent = self._parent
        was_cut = bool(parent.dropped) and len(parent.lessons) == 1
        is_listed = entry.id in parent.recalled and not was_cut
        return is_listed or any(entry.text in lesson for lesson in parent.lessons)
