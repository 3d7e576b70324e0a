"""Hands each new episode to the user's `on_episode`, which can never cost the run."""

import contextlib
from collections.abc import Callable, Iterator

from mulligan.errors import explain
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.store.writer import Store
from mulligan.records import Episode, Key

Tracker = Callable[[Episode], object]


@contextlib.contextmanager
def tracking(
    tracker: Tracker | None, store: Store, ledger: RunLedger, debug: bool
) -> Iterator[Callable[[Key], None]]:
    """Gives the function to call when an episode has finished."""
    if tracker is None:
        yield lambda key: None
        return
    told, failures = store.finished_keys(), 0

    def track(key: Key) -> None:
        nonlocal failures
        if key in told or not (episode := store.episode(key)):
            return
        told.add(key)
        try:
            tracker(episode)
        except Exception as error:
            if debug:
                raise
            ledger.log.error(f"on_episode, with {key}", error)
            if (failures := failures + 1) == 1:
                ledger.say(f"on_episode failed, and the run goes on. {explain(error)}")

    try:
        yield track
    finally:  # A stop leaves some played but unfinished, and a resume would not count them as new.
        for key in sorted(store.finished_keys() - told):
            track(key)
