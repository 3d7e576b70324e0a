"""The name of one episode in a run."""

from typing import Any, Self


class Key(tuple[Any, ...]):
    """Like a named tuple. It has five items, as programs that unpack it expect.

    In a stream it has a sixth, and a fork's has a seventh.
    """

    __slots__ = ()
    _fields = ("env", "task", "arm", "repeat", "trial", "position", "fork")

    def __new__(
        cls,
        env: str,
        task: str,
        arm: str,
        repeat: int,
        trial: int,
        position: int = 0,
        fork: str = "",
    ) -> Self:
        items = env, task, arm, repeat, trial, position, fork
        return super().__new__(cls, items[: 7 if fork else 6 if position else 5])

    env = property(lambda self: self[0])
    task = property(lambda self: self[1])
    arm = property(lambda self: self[2])
    repeat = property(lambda self: self[3])
    trial = property(lambda self: self[4])
    position = property(lambda self: self[5] if self[5:] else 0)
    fork = property(lambda self: self[6] if self[6:] else "")

    @property
    def row(self) -> tuple[Any, ...]:
        """The first six."""
        return *self[:5], self.position

    @property
    def series(self) -> "Key":
        """The same for all the trials of a task in one arm, repeat and position."""
        return self._replace(trial=1)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=False))

    def _replace(self, **fields: Any) -> "Key":
        return Key(**self._asdict() | fields)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        return f"Key({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"
