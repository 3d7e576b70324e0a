"""After a run: what it taught goes into the library, with how the entries it used have fared."""

from collections import Counter
from pathlib import Path

from mulligan.agents import audit
from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.roles import Role
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.calls.journal import Journal
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.runner import Runner
from mulligan.experiments.store.writer import Store
from mulligan.memory.feedback import as_seen
from mulligan.memory.library import MAX_LEARNT, add_lessons, prune, source_name
from mulligan.memory.library_file import editing
from mulligan.records import Key

DROPPED = "dropped-lessons.toml"


def learn(plan: Plan, run: Store, runner: Runner, models: Models, ledger: RunLedger) -> str:
    """Say what the library now holds. Doing this again, after a resume, counts nothing twice."""
    from mulligan.agents.baseline import RuleDistiller
    from mulligan.agents.reflectors.model import ModelDistiller

    path = str(plan.settings.library)
    arms = [arm for arm in plan.arms if arm.settings.library == path]

    def distil(key: Key) -> list[tuple[str, str]]:
        def failed(why: str) -> None:
            raise Stopped(f"Learning from {key.task} failed. {why}")

        task = run.trials(key)
        trials = [as_seen(episode) for episode in task]
        journal = Journal(trials[-1], plan.settings.seed, ledger.earlier_calls(key), ledger)
        model = models.asker(arms[0], Role.LIBRARY, journal)
        rules = RuleDistiller(plan.env_of(key).baseline)
        distiller = ModelDistiller(model, arms[0].prompts) if model else rules
        with ledger.catching(key, failed):
            texts = distiller.distil(trials)
        return [(t, source_name(*key[:2])) for t in texts if audit.ungrounded(t, trials) == []]

    wins, fared = [], Counter[tuple[str, bool]]()
    for arm in arms:
        for episode in run.episodes(arm=arm.name):
            wins += [episode.key] if episode.won and not episode.frozen and arm is arms[0] else []
            if not (episode.broken or episode.shared_from or episode.frozen):
                used, _ = plan.library(arm).split(episode.lessons)
                fared.update((text, episode.won) for text in used)
    # The user may since have deleted what these taught.
    done = {Key(*key) for key in run.meta("learnt", {}).get(path, [])}
    new = sorted(set(wins) - done)
    learnt = [lesson for lessons in runner.map(distil, new) for lesson in lessons]
    with editing(Path(path)) as entries:
        for entry in entries:
            if any(counts := [fared[entry.text, won] for won in (True, False)]):
                entry.uses[run.meta("id")] = counts
        if dropped := prune(entries, spared=add_lessons(entries, learnt)):
            with editing(run.folder / DROPPED) as kept:
                kept += dropped
    run.set_meta(learnt={path: sorted(wins)})
    said = f"{path} now holds {len(entries):,} lessons; list them with `mulligan lessons`."
    return said + bool(dropped) * (
        f" To keep {MAX_LEARNT} learnt ones, its {len(dropped):,} weakest were moved to "
        f"{run.folder / DROPPED}."
    )


def learnt_before(run: Store) -> dict[str, list[Key]]:
    """What a run has given its library. An older release did not say, but learnt as it ended."""
    if (stated := run.meta("learnt")) is not None:
        return dict(stated)
    settings = run.settings
    if not settings["learn"] or (run.stopped and "will be played again" not in run.stopped):
        return {}
    return {settings["library"]: [episode.key for episode in run.episodes() if episode.won]}
