"""Evaluators by name, outside a run, for replaying recorded episodes."""

import os
from collections.abc import Mapping
from pathlib import Path

from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.stop_signal import StopSignal
from mulligan.agents.protocols import Evaluator
from mulligan.errors import PlainError, explain
from mulligan.experiments.config.arms import make_arm
from mulligan.experiments.config.files import anchored
from mulligan.experiments.config.merging import validate
from mulligan.experiments.running.journal import Journal
from mulligan.experiments.running.ledger import RunLedger
from mulligan.experiments.running.player import Player
from mulligan.experiments.store.calls import Spend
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
        env_patience: Mapping[str, int | None] | None = None,
    ) -> None:
        address = base_url or (model and os.environ.get("OPENAI_BASE_URL"))
        given = {"evaluator": evaluator, "patience": patience, "model": model, "base_url": address}
        settings, stop = validate(anchored(given, Path.cwd())), StopSignal()
        self._env_patience = env_patience or {}
        self._arm = make_arm("reflexion", settings)
        self._ledger = RunLedger(settings, stop)
        self._player = Player(stop, self._ledger)

    @property
    def spend(self) -> Spend:
        return self._ledger.budget.spend

    def __call__(self, episode: Episode) -> Evaluator:
        journal = Journal(episode, self._arm.settings.seed, (), self._ledger)
        stated = self._env_patience.get(episode.env)
        return _Explained(self._player.evaluator(self._arm, journal, stated))


class _Explained:
    """With no run to resume, any fault ends the command with one line."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def evaluate(self, episode: Episode) -> Verdict | str | None:
        try:
            return self._evaluator.evaluate(episode)
        except (Stopped, PlainError) as fault:
            raise InputError(str(fault)) from None
        except Exception as error:
            raise InputError(f"The evaluator failed. {explain(error)}") from None
