"""Runs with given results, for tests of reports."""

from stored import store_run

from mulligan.records import Episode

OUTCOMES = {"W": "won", "L": "lost", "E": "error"}


def played(arm, results, **fields):
    """Episodes from a word for each task: "LW" lost trial 1 and won trial 2, "E" is an error."""
    return [
        Episode(
            **{"env": "maze", "task": f"t{task:03d}", "arm": arm, "trial": trial} | fields,
            won=letter == "W",
            outcome=OUTCOMES[letter],
        )
        for task, word in enumerate(results.split())
        for trial, letter in enumerate(word, 1)
    ]


def run_of(folder, episodes, calls=(), settings=None, **meta):
    """A run that was played, not imported: it knows its trial limit."""
    settings = {"trials": 2} | (settings or {})
    arms = {episode.arm: settings for episode in episodes}
    return store_run(folder, episodes, calls, **{"settings": settings, "arms": arms} | meta)
