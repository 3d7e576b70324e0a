"""Holds the env under check in a child process, so that the checker outlives a hang or a crash."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium

from mulligan.envs.gymnasium_adapter import GymnasiumAdapter
from mulligan.envs.registry import make_env
from mulligan.errors import where
from mulligan.inputs import InputError

Call = tuple[str, tuple[Any, ...], dict[str, Any]]  # A method, its arguments and its keywords.


@dataclass(frozen=True)
class Other:
    """Stands for a value that is no plain data, and might not survive the way to the checker."""

    kind: str


class Host:
    def __init__(self, name: str, options: dict[str, Any], folder: str) -> None:
        os.chdir(folder)
        self._name, self._options, self._folder = name, options, folder
        self._envs: dict[int, Any] = {}
        self._raw: Any = None
        self._thread = ThreadPoolExecutor(1)  # A run, too, keeps the env off the main thread.

    def make(self, slot: int) -> None:
        making = self._thread.submit(make_env, self._name, self._options, strict=True)
        env = self._envs[slot] = making.result()
        if isinstance(env, GymnasiumAdapter):
            env.env = _Tap(env.env, self)

    def do(self, slot: int, call: Call) -> tuple[str | None, Any, Any]:
        """What it raised, what it returned, and what a foreign env returned before adapting."""
        env, self._raw = self._envs[slot], None
        method, arguments, keywords = call
        try:
            target = getattr(env if method in ("reset", "step", "close") else env.unwrapped, method)
            if not callable(target):
                return None, _plain(target), None
            result = self._thread.submit(target, *arguments, **keywords).result()
        except (Exception, SystemExit) as error:
            return _describe(error), None, None
        return None, _plain(result), _plain(self._raw)

    def elsewhere(self, calls: list[Call]) -> list[Any]:
        """The answers of a new process, in which strings hash differently."""
        with tempfile.NamedTemporaryFile() as file:
            recipe = self._name, self._options, self._folder
            Path(file.name).write_bytes(pickle.dumps((recipe, calls)))
            seeded = {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
            program = f"import {__name__} as host; host.answer({file.name!r})"
            command = [sys.executable, "-P", "-c", program]
            subprocess.run(command, env=os.environ | seeded, check=True)
            return list(pickle.loads(Path(file.name).read_bytes()))


class _Tap(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], host: Host) -> None:
        super().__init__(env)
        self._host = host

    def step(self, action: Any) -> Any:
        self._host._raw = self.env.step(action)
        return self._host._raw


def answer(file: str) -> None:
    recipe, calls = pickle.loads(Path(file).read_bytes())
    host = Host(*recipe)
    try:
        host.make(0)
    except Exception as error:
        answers: list[Any] = [(_describe(error), None, None)]
    else:
        answers = [host.do(0, call) for call in calls]
        host.do(0, ("close", (), {}))
    Path(file).write_bytes(pickle.dumps(answers))


def _plain(value: Any, depth: int = 0) -> Any:
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is None:
        return None
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    if depth < 4 and isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if depth < 4 and isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, depth + 1) for item in value]
    return Other(type(value).__name__)


def _describe(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error).removesuffix(".")
    return f"{type(error).__name__}: {str(error)[:300].removesuffix('.')}{where(error)}"
