"""Evaluators by name, outside a run, for replaying recorded episodes."""

import os
from pathlib import Path

from mulligan.agents.models.faults import Broken, Stopped
from mulligan.agents.models.retries import Halt
from mulligan.agents.protocols import Evaluator
from mulligan.experiments.arms import make_arm
from mulligan.experiments.calls import Spend
from mulligan.experiments.playing.display import Display
from mulligan.experiments.playing.meter import Meter
from mulligan.experiments.playing.worker import RUN_FAULTS, Worker, explain
from mulligan.experiments.settings import validate
from mulligan.experiments.settings_file import anchored
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Verdict


class EvaluatorFactory:
    """Call it with an episode to get a fresh evaluator. `spend` is what their opinions cost."""

    def __init__(
        self,
        evaluator: str,
        patience: int | None = None,
        model: str | None = None,
        base_url: str | None = None,
    ) -> None:
        address = base_url or (model and os.environ.get("OPENAI_BASE_URL"))
        given = {"evaluator": evaluator, "patience": patience, "model": model, "base_url": address}
        settings, halt = validate(anchored(given, Path.cwd())), Halt()
        self._arm = make_arm("reflexion", settings)
        self._meter = Meter(settings, halt, Display(verbose=False))
        self._worker = Worker(halt, self._meter)

    @property
    def spend(self) -> Spend:
        return self._meter.spend

    def __call__(self, episode: Episode) -> Evaluator:
        journal = self._worker.journal(self._arm, episode, calls=())
        return _Explained(self._worker.evaluator(self._arm, journal))


class _Explained:
    """With no run to resume, any fault ends the command with one line."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def evaluate(self, episode: Episode) -> Verdict | str | None:
        try:
            return self._evaluator.evaluate(episode)
        except RUN_FAULTS:
            raise
        except (Stopped, Broken) as fault:
            raise InputError(str(fault)) from None
        except Exception as error:
            raise InputError(f"The evaluator failed. {explain(error)}") from None
