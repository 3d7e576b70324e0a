"""`mulligan.run`, `dry_run`, `resume`, `load` and `Run`. Each imports what it needs when called."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError
from mulligan.records import Episode, draw_episodes_with

if TYPE_CHECKING:
    import pandas

    from mulligan.experiments.causes.forks import Forks

_GROWTH = {"trials", "tasks", "repeats", "arms", "arm", "sweep", "stage", "learn"}
OnEpisode = Callable[[Episode], object] | None


class Run(RunReader):
    """An experiment's folder: its settings and all that happened."""

    def report(self, against: str | None = None) -> dict[str, Any]:
        """What `mulligan report --json` prints. Arms are compared with the first, or `against`."""
        from mulligan.experiments.analysis.report import build_report

        return build_report([self], against=against)

    def frame(self) -> "pandas.DataFrame":
        """A row for each episode, with the same columns for every run."""
        from mulligan.experiments.reports.frame import frame_of

        return frame_of(self)

    def fork(
        self,
        task: str | Episode | None = None,
        *,
        step: int,
        times: int = 1,
        as_arm: str | None = None,
        without_lesson: int | Sequence[int] | None = None,
        lesson: str | Sequence[str] | None = None,
        action: str | None = None,
        accept_changes: bool = False,
        **more: Any,
    ) -> dict[str, Any]:
        """Copy an episode's first steps and play on. It gives what `mulligan fork --json` prints.

        `more` picks the episode (`arm`, `trial`, ...), or changes a setting as a resume could.
        """
        from mulligan.experiments.causes.fork_results import about, share_won
        from mulligan.experiments.causes.forks import Fork, Forking

        parent, result = self._parent(task, more), dict[str, Any]()
        with forks_of(self, more, accept_changes, result) as forks:
            forking = Forking(forks, parent, as_arm, step, accept_changes)
            asked = forking.at(times, step, forking.changed_lessons(without_lesson, lesson), action)
            result |= about(parent, forking.arm) | {"step": int(step), "action": asked[0].action}
            result["unchanged"] = asked[0] == Fork(parent.key, step) and step >= parent.replayed
            forks.play(asked)
        played = [e for fork in asked if (e := self.episode(fork.key)) and not e.broken]
        result |= share_won(played) | {"episodes": [episode.to_dict() for episode in played]}
        return result | ({"interval": None} if result["stopped"] else {})

    def why(
        self,
        task: str | Episode | None = None,
        *,
        times: int = 8,
        as_arm: str | None = None,
        dry_run: bool = False,
        accept_changes: bool = False,
        **more: Any,
    ) -> dict[str, Any]:
        """The step that lost an episode, or the lessons that won it, as `mulligan why --json`."""
        from mulligan.experiments.causes import why
        from mulligan.experiments.causes.fork_results import about, likely_cost
        from mulligan.experiments.causes.forks import Forking
        from mulligan.experiments.running.progress import say

        parent, result = self._parent(task, more), dict(why.NOTHING_FOUND)
        with forks_of(self, more, accept_changes, result) as forks:
            forking = Forking(forks, parent, as_arm, len(parent.steps), accept_changes)
            lessons = forking.lessons
            most = len(forking.at(times, 0, lessons)) * why.most_rounds(parent, lessons)
            result |= about(parent, forking.arm) | {"times": int(times), "most_forks": most}
            say(likely_cost(self, parent, forking.arm, most))
            if not dry_run:
                result |= why.explain(parent, lessons, partial(forking.afresh, times))
                forks.keep_cause(parent.key, result)
        return result | {name: list(result[name]) for name in ("points", "lessons")}

    def _parent(self, task: str | Episode | None, more: dict[str, Any]) -> Episode:
        """The episode to fork. The arguments that pick it are taken out of `more`."""
        from mulligan.experiments.store.selection import find_trials, pick_trial

        which = {name: more.pop(name, None) for name in "env arm repeat position trial".split()}
        if isinstance(task, Episode):
            if task.fork:
                raise InputError("A fork cannot be forked. Fork its parent.")
            which |= task.key._asdict()
        trial, which["task"] = which.pop("trial"), which.get("task", task)
        return pick_trial(find_trials(self, **which), trial)

    def _repr_html_(self) -> str:
        from mulligan.experiments.viewer.web.notebook import run_html

        return run_html(self)

    def __repr__(self) -> str:
        return f"mulligan.load({str(self.folder)!r})"


def run(envs: Any = None, *more_envs: Any, on_episode: OnEpisode = None, **settings: Any) -> Run:
    """Run an experiment on the envs, or as a TOML file describes it, and return it for reading.

    The keyword arguments are the settings. If it stops early, the result's `stopped` says why.
    `on_episode` is called, on this thread, with each episode once it is stored.
    """
    from mulligan.experiments.planning.planner import plan_run
    from mulligan.experiments.running import launch

    return load(launch.start(plan_run(envs, *more_envs, **settings), on_episode))


def dry_run(envs: Any = None, *more_envs: Any, **settings: Any) -> dict[str, Any]:
    """What `run` would play, what that may cost and what it could detect. No model is called."""
    from mulligan.experiments.analysis.power import detectable
    from mulligan.experiments.planning import caveats
    from mulligan.experiments.planning.estimate import designs, estimate
    from mulligan.experiments.planning.planner import plan_run

    settings.pop("on_episode", None)
    plan = plan_run(envs, *more_envs, **settings)
    return {
        "arms": [arm.name for arm in plan.arms],
        "summary": list(caveats.summary(plan)),
        "notes": list(dict.fromkeys(caveats.warnings(plan))),
        **estimate(plan),
        "detectable": [design | detectable(**design) for design in designs(plan)],
    }


def resume(
    folder: str | Path,
    *,
    accept_changes: bool = False,
    on_episode: OnEpisode = None,
    **settings: Any,
) -> Run:
    """Go on with a run, replaying what it has paid for. It can gain trials, tasks and arms."""
    from mulligan.experiments.causes.forks import ASKED
    from mulligan.experiments.config.merging import respell
    from mulligan.experiments.planning.resuming import plan_resume
    from mulligan.experiments.running import launch
    from mulligan.experiments.store.writer import Store

    with Store(Path(folder)) as store:
        # Forks that a command left are paid for only by a resume that has nothing else to do.
        only_forks = store.meta(ASKED) and not (store.stopped or _GROWTH & respell(settings).keys())
        plan = plan_resume(store, settings, accept_changes)
        launch.resume(plan, store, accept_changes, on_episode)
        if only_forks:
            launch.finish_forks(plan, store, accept_changes)
    return load(folder)


@contextlib.contextmanager
def forks_of(
    run: Run, settings: dict[str, Any], accept_changes: bool, result: dict[str, Any]
) -> Iterator["Forks"]:
    """The run, open for forks. They are played here, even if the run was on a cluster."""
    from mulligan.experiments.planning.resuming import plan_resume
    from mulligan.experiments.running import launch
    from mulligan.experiments.store.writer import Store

    if not run.settings:
        raise InputError(f"{run.folder} holds imported episodes, so it has no game to play on in.")
    if growth := _GROWTH & settings.keys():
        raise InputError(f"A fork cannot change {min(growth)}. Resume the run to do that.")
    with Store(run.folder) as store:
        plan = plan_resume(store, {"cluster": None} | settings, accept_changes)
        with launch.forking(plan, store, result) as forks:
            yield forks


def load(folder: str | Path) -> Run:
    """Open a run for reading."""
    return Run(folder)


@draw_episodes_with
def _episode_html(episode: Episode) -> str:
    from mulligan.experiments.viewer.web.notebook import episode_html

    return episode_html(episode)
