"""After a run: what it taught goes into the library, with how the entries it used have fared."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from mulligan.agents import audit
from mulligan.agents.baseline import RuleDistiller
from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.roles import Role
from mulligan.agents.reflectors.model import ModelDistiller
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.calls.journal import Journal
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.runner import Runner
from mulligan.experiments.store.writer import Store
from mulligan.memory.feedback import as_seen
from mulligan.memory.files import editing_library
from mulligan.memory.learnt import name_of
from mulligan.memory.library import MAX_LEARNT, add_lessons, prune
from mulligan.records import Key

DROPPED = "dropped-lessons.toml"


def learn(plan: Plan, run: Store, runner: Runner, models: Models, ledger: RunLedger) -> str:
    """Say what the library now holds. Doing this again, after a resume, counts nothing twice."""
    path = str(plan.settings.library)
    arms = [arm for arm in plan.arms if arm.settings.library == path]

    def distil(key: Key) -> list[tuple[str, str]]:
        def failed(why: str) -> None:
            raise Stopped(f"Learning from {key.task} failed. {why}")

        task = run.trials(key)
        trials = [as_seen(episode) for episode in task]
        journal = Journal(trials[-1], plan.settings.seed, ledger.earlier_calls(key), ledger)
        model = journal.asker(models, arms[0], Role.LIBRARY)
        rules = RuleDistiller(plan.env_of(key).baseline)
        distiller = ModelDistiller(model, arms[0].prompts) if model else rules
        with ledger.catching(key, failed):
            texts = distiller.distil(trials)
        return [(t, f"{key.env} {key.task}") for t in texts if audit.ungrounded(t, trials) == []]

    wins, met, fared = [], set[str](), Counter[tuple[str, bool]]()
    for arm in arms:
        library = plan.library(arm)
        assert library
        for episode in run.episodes(arm=arm.name):
            wins += [episode.key] if episode.won and not episode.frozen and arm is arms[0] else []
            met |= set() if episode.frozen else {name_of(episode)}
            if not (episode.broken or episode.shared_from or episode.frozen):
                used, _ = library.split(episode.lessons)
                fared.update((text, episode.won) for text in used)
    # Only from new wins: the user may have deleted what the others taught.
    new = sorted(set(wins) - set(run.manifest.learnt.get(path, [])))
    learnt = [lesson for lessons in runner.map(distil, new) for lesson in lessons]
    with editing_library(Path(path), met) as entries:
        name = run.manifest.id
        for entry in entries:
            won, lost = fared[entry.text, True], fared[entry.text, False]
            if won or lost:
                entries.update(entry, None, **{f"wins {name}": won, f"losses {name}": lost})
        if dropped := prune(entries, spared=add_lessons(entries, learnt)):
            with editing_library(run.folder / DROPPED) as kept:
                for entry in dropped:
                    kept.apply({"op": "add"} | entry.to_dict() | {"id": len(kept) + 1})
    run.save(replace(run.manifest, learnt={path: sorted(wins)}))
    said = f"{path} now holds {len(entries):,} lessons; list them with `mulligan lessons`."
    moved = f"its {len(dropped):,} weakest were moved to {run.folder / DROPPED}"
    return f"{said} To keep {MAX_LEARNT} learnt ones, {moved}." if dropped else said
