"""`mulligan.run`, `resume`, `load` and `Run`. Each imports what it needs only when it is called."""

from pathlib import Path
from typing import Any

from mulligan.experiments.store.reader import RunReader
from mulligan.memory.records import Episode, draw_episodes_with


class Run(RunReader):
    """An experiment's folder: its settings and all that happened."""

    def report(self) -> dict[str, Any]:
        """What `mulligan report --json` prints."""
        from mulligan.experiments.analysis.report import build_report

        return build_report([self])

    def _repr_html_(self) -> str:
        from mulligan.experiments.viewer.web.notebook import run_html

        return run_html(self)

    def __repr__(self) -> str:
        return f"mulligan.load({str(self.folder)!r})"


def run(envs: Any = None, *more_envs: Any, **settings: Any) -> Run:
    """Run an experiment on the envs, or as a TOML file describes it, and return it for reading.

    The keyword arguments are the settings. If it stops early, the result's `stopped` says why.
    """
    from mulligan.experiments.planning.planner import plan_run
    from mulligan.experiments.running import launch

    return load(launch.start(plan_run(envs, *more_envs, **settings)))


def resume(folder: str | Path, *, accept_changes: bool = False, **settings: Any) -> Run:
    """Go on with a run, replaying what it has paid for. It can gain trials, tasks and arms."""
    from mulligan.experiments.planning.resuming import plan_resume
    from mulligan.experiments.running import launch
    from mulligan.experiments.store.writer import Store

    with Store(Path(folder)) as store:
        launch.resume(plan_resume(store, settings, accept_changes), store, accept_changes)
    return load(folder)


def load(folder: str | Path) -> Run:
    """Open a run for reading."""
    return Run(folder)


@draw_episodes_with
def _episode_html(episode: Episode) -> str:
    from mulligan.experiments.viewer.web.notebook import episode_html

    return episode_html(episode)
