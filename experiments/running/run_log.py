"""`run.log`: what a run said, and the full traceback of every error."""

import contextlib
import faulthandler
import logging
import logging.handlers
from collections.abc import Iterator
from pathlib import Path

from mulligan.errors import without_keys
from mulligan.inputs import printable

FILE = "run.log"


class RunLog:
    """It keeps what it is told until the run has a folder."""

    def __init__(self) -> None:
        # Not from `getLogger`: two runs in one process must not write in each other's logs.
        self._logger = logging.Logger("mulligan")
        self._early = logging.handlers.MemoryHandler(capacity=1)
        self._logger.addHandler(self._early)
        self.has_errors = False

    def info(self, text: str) -> None:
        self._logger.info("%s", text)

    def error(self, what: str, error: BaseException) -> None:
        self.has_errors = True
        self._logger.error("%s", what, exc_info=error)

    @contextlib.contextmanager
    def writing_in(self, folder: Path) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # A log that cannot be had must not cost the run.
                file = _File(folder / FILE, encoding="utf-8")
                stack.callback(file.close)
                stack.callback(self._early.setTarget, logging.NullHandler())
                self._early.setTarget(file)
                self._early.flush()
                if file.stream and not faulthandler.is_enabled():  # An env may crash the process.
                    faulthandler.enable(file.stream, all_threads=False)
                    stack.callback(faulthandler.disable)
            yield


class _File(logging.FileHandler):
    def format(self, record: logging.LogRecord) -> str:
        text = logging.Formatter("%(asctime)s %(levelname)s %(message)s").format(record)
        # Indented, so that no line of a game's or a model's can pass for one of the log's own.
        return printable(without_keys(text)).replace("\n", "\n    ")

    def handleError(self, record: logging.LogRecord) -> None:
        pass  # The disk is full, and the store will say so.

    def close(self) -> None:
        with contextlib.suppress(OSError):
            super().close()
