"""The checker's handle on an env: every call has a deadline, and every answer is inspected."""

import math
import reprlib
from dataclasses import dataclass, field
from typing import Any

from mulligan.envs.base import EngineError, Info
from mulligan.envs.check.host import Call, Other
from mulligan.envs.process.child import Child

SLOW = 6  # Loading a game may take this many times as long as a step.

_NUMBER = (int, float)
_INFO_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["task", "objective", "state", "instructions", "task_type"], (str,)),
    **dict.fromkeys(["won", "rejected", "correct", "multiline"], (bool,)),
    **dict.fromkeys(["score", "max_score"], _NUMBER),
    "admissible": (list,),
    "fingerprint": (str,),
}
_short = reprlib.Repr()
_short.maxstring = 60
short = _short.repr


class Breach(Exception):
    def __init__(self, problem: str, fix: str, fatal: bool = False) -> None:
        super().__init__(problem)
        self.problem, self.fix = problem, fix
        self.fatal = fatal  # No further check can be made.


@dataclass
class Shown:
    """What a reset or a step returned."""

    text: str
    info: Info
    reward: float = 0
    terminated: bool = False
    truncated: bool = False
    raw: Any = field(default=None, compare=False)  # A foreign env's own step, before adapting.

    @property
    def over(self) -> bool:
        return self.terminated or self.truncated


def shown(result: list[Any], raw: Any = None) -> Shown:
    text, *outcome, info = result
    return Shown(text, info, *outcome, raw=raw)  # type: ignore[misc]


class Probe:
    """One instance of the env."""

    def __init__(self, child: Child, timeout: float, slot: int = 0) -> None:
        self._child, self._timeout, self._slot = child, timeout, slot
        self._ask("making the env", SLOW, "make", slot)

    def another(self) -> "Probe":
        return Probe(self._child, self._timeout, self._slot + 1)

    def get(self, name: str, *arguments: Any, patience: int = SLOW) -> Any:
        """An attribute of the bare env, or a method's result."""
        return self._do(name, patience, (name, arguments, {}), f"Fix {name}.")[0]

    def reset(self, task: str | None = None, seed: int | None = None) -> Shown:
        keywords = {"seed": seed, "options": None if task is None else {"task": task}}
        fix = "reset, or start, must begin any task at any time, off the main thread."
        result, _ = self._do(f"reset to {task or 'its task'}", SLOW, ("reset", (), keywords), fix)
        _check_types("reset", result)
        return shown(result)

    def step(self, action: str) -> Shown:
        fix = "A model may send any string. Answer one you cannot play with rejected=True."
        call = f"step({short(action)})"
        result, raw = self._do(call, 1, ("step", (action,), {}), fix)
        _check_types(call, result)
        if raw:
            _check_types(call, raw)
        return shown(result, raw)

    def elsewhere(self, task: str, actions: list[str]) -> tuple[Any, list[Shown]]:
        """The task list, and this play, in another process."""
        reset: Call = "reset", (), {"seed": 0, "options": {"task": task}}
        calls = [("tasks", (), {}), reset, *(("step", (action,), {}) for action in actions)]
        answers = self._ask("a second process", 2 * SLOW + len(actions), "elsewhere", calls)
        for raised, _, _ in answers:
            if raised:
                raise Breach(f"A second process failed: {raised}.", "Hold no lock, file or port.")
        return answers[0][1], [shown(result) for _, result, _ in answers[1:]]

    def _do(self, call: str, patience: int, request: Call, fix: str) -> Any:
        raised, *results = self._ask(call, patience, "do", self._slot, request)
        if raised:
            raise Breach(f"{call} failed: {raised}.", fix)
        return results

    def _ask(self, call: str, patience: int, *request: Any) -> Any:
        try:
            return self._child.call(*request, deadline=patience * self._timeout)
        except EngineError as error:
            fix = "Make it return, whatever it is sent. If it is only slow, raise --timeout."
            raise Breach(f"{call} did not return. {error}", fix, fatal=True) from None


def _check_types(call: str, result: list[Any]) -> None:
    text, *outcome, info = result
    _expect(call, "an observation", text, (str,))
    if outcome:
        _expect(call, "a reward", outcome[0], _NUMBER)
        _expect(call, "terminated", outcome[1], (bool,))
        _expect(call, "truncated", outcome[2], (bool,))
    for key in _INFO_TYPES.keys() & info.keys():
        _expect(call, key, info[key], _INFO_TYPES[key])
    for command in info.get("admissible", []):
        _expect(call, "an admissible command", command, (str,))


def _expect(call: str, what: str, value: Any, kinds: tuple[type, ...]) -> None:
    wanted = "finite number" if kinds is _NUMBER else kinds[0].__name__
    if not isinstance(value, kinds) or (isinstance(value, float) and not math.isfinite(value)):
        found = f"of type {value.kind}" if isinstance(value, Other) else f"as {short(value)}"
        raise Breach(f"{call} gave {what} {found}.", f"Make it a {wanted}.")
