"""The child's side of an isolated env."""

import os
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from mulligan.envs.base import EngineError
from mulligan.envs.registry import make_env
from mulligan.errors import explain
from mulligan.inputs import InputError


class EnvHost:
    def __init__(self, name: str, options: dict[str, Any], folder: str) -> None:
        os.chdir(folder)
        self._env = make_env(name, options, strict=True)

    def do(self, method: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        try:
            if method == "describe":
                names = ("tasks", "max_open", "fingerprint")
                return {name: getattr(self._env.unwrapped, name) for name in names}
            if method == "secrets":
                secrets = getattr(self._env.unwrapped, method)
                return dict(secrets) if isinstance(secrets, Mapping) else {}
            owner = self._env if method in ("reset", "step", "close") else self._env.unwrapped
            return getattr(owner, method)(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:
            fault = EngineError(explain(error))
            fault.add_note(f"In the env's process:\n{traceback.format_exc()}")
            return fault
