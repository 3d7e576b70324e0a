"""Evaluators by name, outside a run, for replaying recorded episodes."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.agents.models.faults import Stopped, StopSignal
from mulligan.agents.protocols import Evaluator
from mulligan.errors import PlainError, explain
from mulligan.experiments.config.arms import Cell
from mulligan.experiments.config.built_in_arms import PLAIN
from mulligan.experiments.config.making import make_arm
from mulligan.experiments.config.merging import validate
from mulligan.experiments.config.paths import anchored
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.running.calls.journal import Journal
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.player import Assignment, Player
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.manifest import Manifest
from mulligan.experiments.store.schema import FILE
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError
from mulligan.records import Episode, Verdict

CALLS = Path("runs", "judge-calls")  # For episodes that are in no run that can be written.


class EvaluatorFactory:
    """Call it with an episode to get a fresh evaluator. `spend` is what their opinions cost."""

    def __init__(self, given: dict[str, Any], env_patience: Mapping[str, int | None]) -> None:
        if given.get("model") and not given.get("base_url"):
            given = given | {"base_url": os.environ.get("OPENAI_BASE_URL")}
        settings, stop = validate(anchored(given, Path.cwd(), {})), StopSignal()
        self._env_patience = env_patience
        self._arm = make_arm(Cell(PLAIN, {}, {}), settings)
        self._ledger = RunLedger(settings, stop)
        self._player = Player(stop, self._ledger)

    @property
    def spend(self) -> Spend:
        return self._ledger.budget.spend

    @contextlib.contextmanager
    def storing_calls(self, source: Path) -> Iterator[None]:
        """In the run that is judged if it can be written, so that judging it again is free."""
        if not any("model" in part.asks for part in self._arm.evaluators) or not self._arm.models:
            yield
            return
        try:
            store = Store(source)
        except InputError:
            store = Store(CALLS) if (CALLS / FILE).exists() else Store.create(CALLS, Manifest())
        with store:
            self._ledger.say(f"Calls are stored in {store.folder}, and none is paid for twice.")
            self._ledger.attach(store)
            self._ledger.keeps_notes, self._ledger.budget.spend = False, Spend()  # Its own budget.
            yield

    def __call__(self, episode: Episode) -> Evaluator:
        server = self._arm.settings.base_url or ""  # Another may answer otherwise under one name.
        apart = replace(episode, fork=f"judged {server}")  # It shares the steps, as they grow.
        calls = self._ledger.earlier_calls(apart.key)
        journal = Journal(apart, self._arm.settings.seed, calls, self._ledger)
        env = EnvSpec(episode.env, episode.env, {}, patience=self._env_patience.get(episode.env))
        return _Explained(self._player.evaluator(Assignment(self._arm, env, apart), journal))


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
