"""Any env in a child process, so that a crash or a hang costs one episode and not the run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mulligan.envs.base import EngineError, Info, TextEnv
from mulligan.envs.process.child import Child
from mulligan.inputs import InputError

_LONG = 24 * 3600  # Seconds, for work that has no deadline outside a child either.


class IsolatedEnv(TextEnv):
    def __init__(self, name: str, options: dict[str, Any], deadline: float | None) -> None:
        self._deadline = deadline or _LONG
        self._child = Child(f"{__name__}_host:EnvHost", name, options, str(Path.cwd()))
        try:
            vars(self).update(self._call("describe", steps=10))
        except EngineError as error:
            raise InputError(f"Making {name} failed: {error}") from error

    def reset(self, **arguments: Any) -> tuple[str, Info]:
        text, info = self._call("reset", steps=10, **arguments)
        self.task = info["task"]
        if "secrets" in info:
            self.secrets = self._call("secrets")
        return text, info

    def step(self, action: str) -> Any:
        return self._call("step", action)

    def task_type(self, task: str) -> Any:
        return self._call("task_type", task)

    def prepare(self, tasks: Sequence[str]) -> None:
        self._call("prepare", tasks, steps=_LONG / self._deadline)

    def unplayable(self, tasks: Sequence[str]) -> Any:
        return self._call("unplayable", tasks, steps=_LONG / self._deadline)

    def repair(self, action: str) -> Any:
        return self._call("repair", action)

    def walkthrough(self) -> Any:
        return self._call("walkthrough", steps=10)

    def unmet(self) -> Any:
        return self._call("unmet")

    def close(self) -> None:
        try:
            if self._child.running:
                self._call("close")
        finally:
            self._child.close()

    def _stated_patience(self) -> Any:
        return self._call("_stated_patience")

    def _call(self, method: str, *arguments: Any, steps: float = 1, **keywords: Any) -> Any:
        """The call may take as long as that many steps."""
        deadline = min(steps * self._deadline, _LONG)
        answer = self._child.call("do", method, arguments, keywords, deadline=deadline)
        if isinstance(answer, EngineError):
            raise answer
        return answer
