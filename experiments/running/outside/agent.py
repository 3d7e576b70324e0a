"""The actor `agent`: a command that plays one episode through MCP, with a loop of its own."""

import contextlib
import importlib.util
import os
import queue
import secrets
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Field

from mulligan.agents.models.faults import Broken, StopSignal
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import View
from mulligan.agents.transcript import about_task
from mulligan.experiments.loop import view_of
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.experiments.running.outside import program
from mulligan.inputs import InputError, how_to_install
from mulligan.memory import folder as files
from mulligan.records import Episode, Outcome, Verdict

if TYPE_CHECKING:
    from mulligan.experiments.running.outside.proxy import Proxy

CALLS, CALLS_A_STEP = 100, 10  # To the model. An agent that goes round in circles must end.


class Host(NamedTuple):
    """What the run lends an agent for one episode."""

    episode: Episode
    has_folder: bool  # Its lessons hold its files.
    proxy: "Proxy"
    ledger: Ledger
    stop: StopSignal
    stack: contextlib.ExitStack  # It is closed when the episode is over, however that comes.


@dataclass(eq=False, repr=False)
class Agent:
    agent_host: Host
    prompts: Prompts
    timeout: float  # The run's setting, so that a resume can raise it.
    command: Annotated[list[str], Field(min_length=1)]
    keep: bool = True  # Its arm reads this, and gets the memory `folder`.
    reads: Sequence[Path] = ()
    variables: Sequence[str] = ()
    sandbox: bool = True

    _process: program.Process | None = field(default=None, init=False)
    _waiting: Future[str] | None = field(default=None, init=False)  # For the result of its move.
    _seen: int = field(default=0, init=False)  # The steps that it knows of.
    _has_called: bool = field(default=False, init=False)
    _left: Verdict | None = field(default=None, init=False)  # Why it plays no further.

    def check(self, run: Path) -> bool:
        """Refuses what could not play, or not fairly. Says whether it will be confined."""
        if not importlib.util.find_spec("mcp"):
            raise InputError(f"An outside agent needs MCP. {how_to_install('mcp')}")
        if unset := [name for name in self.variables if name not in os.environ]:
            raise InputError(f"The agent is to get ${unset[0]}, which is not set.")
        for path in program.located(tuple(self.command), tuple(self.reads))[1]:
            if run.resolve().is_relative_to(path.resolve()):
                raise InputError(
                    f"The agent may read {path}, and the run in there would hold the answers. "
                    "List less in its `reads`, or give --out a folder elsewhere."
                )
        return program.is_confined(self.sandbox)

    def act(self, view: View) -> str | Verdict:
        return self._next_command(view, None) or self._left or ""

    def end_episode(self, episode: Episode) -> None:
        """It is told how, and may then write its notes."""
        host = self.agent_host
        self._next_command(view_of(episode, {}), episode)
        host.episode.edits = files.edits(self._files, files.read(self._folder))

    def _next_command(self, view: View, ended: Episode | None) -> str | None:
        """Answers its calls of tools until it plays a move, or leaves."""
        if not self._process:
            self._start(view)
        view = replace(view, lessons=self._lessons)
        if self._waiting:
            self._waiting.set_result(self._shown(view, ended, self._seen))
        self._waiting, deadline = None, self.agent_host.proxy.clock() + self.timeout
        while call := self._next_call(deadline):
            if call.command and not ended:
                self._waiting, self._seen = call.result, len(view.history)
                return str(call.command)
            call.result.set_result(
                self._shown(view, ended, len(view.history) if call.command else None)
            )
        return None

    def _shown(self, view: View, ended: Episode | None, since: int | None) -> str:
        """The steps `since` so many, or with None, all that there is to know."""
        return self.prompts.render(
            "agent",
            **about_task(view),
            whole=since is None,
            intro=view.intro,
            steps=view.history[since:],
            admissible=view.admissible,
            steps_left=view.max_steps - len(view.history),
            over=bool(ended),
            won=bool(ended and ended.won),
            failed=bool(ended and ended.failed),
            reason=ended.reason if ended else "",
        )

    def _next_call(self, deadline: float) -> Any:
        """None once it has left."""
        host = self.agent_host
        assert self._process
        while not self._left:
            host.stop.check()
            host.proxy.check()
            if host.proxy.clock() > deadline:
                raise Broken(f"The agent did not move or exit in {self.timeout:g} s (--timeout).")
            if host.proxy.is_spent:
                self._process.end()
                reason = f"The agent made all its {host.proxy.most_calls:,} calls to the model."
                self._left = Verdict(Outcome.OUT_OF_STEPS, reason)
                break
            with contextlib.suppress(queue.Empty):
                if call := self._calls.get(timeout=0.1):
                    self._has_called = True
                    return call
                if host.proxy.is_spent:
                    continue
                status, last = self._process.end(), self._process.last_words
                if status:
                    raise Broken(f"The agent exited with status {status}. {last}".strip())
                if not self._has_called:
                    host.ledger.note(
                        f"The agent of {host.episode.arm} at times quit before it called look or "
                        "act, which counts as a loss. Its output is in run.log."
                    )
                self._left = Verdict(Outcome.LOST, "The agent quit before the episode was over.")
        return None

    def _start(self, view: View) -> None:
        from mulligan.experiments.running.outside.game_tools import game_app
        from mulligan.experiments.running.outside.web_server import serving

        host = self.agent_host
        self._files = files.among(view.lessons) if host.has_folder else {}
        self._lessons = [lesson for lesson in view.lessons if lesson not in self._files.values()]
        self._folder = host.stack.enter_context(program.workplace())
        files.write(self._folder, self._files)
        command, readable = program.located(tuple(self.command), tuple(self.reads))
        confined = readable if program.is_confined(self.sandbox) else None
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._process = program.Process(self._folder, confined, lambda: self._calls.put(None))
        app = game_app(path := f"/{secrets.token_hex(16)}/mcp", self._calls, host.proxy.routes)
        address = host.stack.enter_context(serving(app, self._process.listener))
        host.stack.callback(self._end, self._process)
        host.proxy.most_calls = CALLS + CALLS_A_STEP * view.max_steps
        given = {"OPENAI_BASE_URL": f"{address}/v1", "OPENAI_API_KEY": host.proxy.api_key}
        self._process.start(command, given | {"MULLIGAN_MCP_URL": address + path}, self.variables)

    def _end(self, process: program.Process) -> None:
        process.end()
        if process.output:
            host = self.agent_host
            host.ledger.log.info(f"The agent of {host.episode.key} said:\n{process.output}")
