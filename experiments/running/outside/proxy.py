"""An OpenAI-compatible address for one client, whose calls go through an episode's journal."""

import asyncio
import base64
import contextlib
import json
import secrets
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from types import ModuleType

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route

from mulligan.agents.models.faults import REFUSED, BadReply, Broken, ContextFull
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Message, Reply, Request
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.running.calls.journal import Journal, NotOnRecord
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.outside import chat_api, responses_api
from mulligan.experiments.running.outside.chat_api import Json
from mulligan.experiments.running.outside.web_server import serving
from mulligan.inputs import InputError
from mulligan.seeds import seed_for

MOST_MB = 32  # In one request.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class _Refusal(Exception):
    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        error = {"message": message, "type": "invalid_request_error", "code": code}
        self.response = _as_json({"error": error}, status)


class Proxy:
    def __init__(self, models: Models, arm: Arm, role: Role, ledger: Ledger) -> None:
        self._models, self._arm, self._role, self._ledger = models, arm, role, ledger
        self.api_key, self._calls, self.most_calls = secrets.token_hex(16), 0, sys.maxsize
        self._journal: Journal | None = None
        self._state = threading.Condition()
        self._in_flight, self._busy_since, self._busy = 0, 0.0, 0.0
        self._failure: BaseException | None = None  # Its client cannot go on.
        self._refusal: Exception | None = None  # Of the last prompt, by the model.
        self._said: dict[str, Message] = {}  # The model's own tool calls, by `_calls_in`.
        self._abandoned: dict[bytes, asyncio.Task[Response]] = {}  # By the request's body.
        self.routes = [
            self._route("/v1/chat/completions", "POST", partial(self._complete, chat_api)),
            self._route("/v1/responses", "POST", partial(self._complete, responses_api)),
            self._route("/v1/embeddings", "POST", self._embed),
            self._route("/v1/models", "GET", self._list),
        ]

    def handed(self, stack: contextlib.ExitStack) -> dict[str, str]:
        """It is served until the stack is closed. This is what a part's constructor gets."""
        app, listener = Starlette(routes=self.routes), socket.create_server(("127.0.0.1", 0))
        address = stack.enter_context(serving(app, listener))
        return {"base_url": f"{address}/v1", "api_key": self.api_key}

    @contextlib.contextmanager
    def billing(self, journal: Journal) -> Iterator[None]:
        """A client may swallow a fault or wrap it in its own, so here it is raised as it was."""
        self._journal, self._refusal, self._said, self._abandoned = journal, None, {}, {}
        try:
            yield
        except Exception as error:
            if self._refusal:
                raise self._refusal from error
            raise
        finally:
            with self._state:
                self._journal = None
                self._state.wait_for(lambda: not self._in_flight)  # They are paid for.
                failure, self._failure = self._failure, None
            if failure:
                raise failure

    def check(self) -> None:
        if self._failure:
            raise self._failure

    @property
    def is_spent(self) -> bool:
        """Whether its client has asked for more than its `most_calls`."""
        return self._calls > self.most_calls

    def clock(self) -> float:
        """In seconds. It stands still while the client waits for the model."""
        with self._state:
            return (self._busy_since if self._in_flight else time.monotonic()) - self._busy

    def _route(self, path: str, method: str, answer: Callable[[bytes], Response]) -> Route:
        async def endpoint(request: HttpRequest) -> Response:
            key, body = request.headers.get("authorization", "").encode(), bytearray()
            try:
                if not secrets.compare_digest(key, f"Bearer {self.api_key}".encode()):
                    raise _Refusal("That is not the key for this address.", 401, "invalid_api_key")
                async for piece in request.stream():
                    body += piece
                    if len(body) > MOST_MB << 20:
                        raise _Refusal(f"A request may have up to {MOST_MB} MB.", 413)
            except _Refusal as refusal:
                return refusal.response
            # A client that loses patience and asks again gets the same call, as it would on replay.
            sent = bytes(body)
            call = self._abandoned.pop(sent, None) or asyncio.create_task(answered(sent))
            hung_up = asyncio.ensure_future(request.receive())
            await asyncio.wait([call, hung_up], return_when=asyncio.FIRST_COMPLETED)
            if hung_up.cancel():
                return call.result()
            self._abandoned[sent] = call
            return Response()

        async def answered(sent: bytes) -> Response:
            try:
                return await run_in_threadpool(answer, sent)
            except _Refusal as refusal:
                return refusal.response

        return Route(path, endpoint, methods=[method])

    def _list(self, sent: bytes) -> Response:
        names = filter(None, map(self._arm.model_name, (self._role, Role.EMBEDDING)))
        about = {"object": "model", "created": 0, "owned_by": ""}
        return _as_json({"object": "list", "data": [{"id": name} | about for name in names]})

    def _complete(self, api: ModuleType, sent: bytes) -> Response:
        with self._reading():
            request: Request = api.read(body := json.loads(sent))
        # Some servers want their reasoning back with a call, and clients do not keep it.
        messages = [self._said.get(_calls_in(each), each) for each in request.messages]
        reply = self._ask(self._role, replace(request, messages=messages))
        id = f"{seed_for(len(messages), reply.text):08x}"  # A replay must give the same.
        message: Message = {"role": "assistant", "content": reply.text}
        if said := reply.message:
            calls = [
                call | {"id": call["id"] or f"call_{id}_{number}"}
                for number, call in enumerate(said["tool_calls"])
            ]
            message |= {"content": said["content"], "tool_calls": calls}
            self._said[_calls_in(message)] = said | message
        response = api.whole(body, id, message, reply.usage)
        if body.get("stream"):
            return Response("".join(api.events(body, response)), media_type="text/event-stream")
        return _as_json(response)

    def _embed(self, sent: bytes) -> Response:
        with self._reading():
            given = (body := json.loads(sent))["input"]
            if not (texts := [given] if isinstance(given, str) else given):
                raise ValueError("There is no text to embed")
            if not all(isinstance(text, str) for text in texts):
                raise ValueError("Send texts to embed, and not tokens")
        messages = [{"role": "user", "content": text} for text in texts]
        reply, data = self._ask(Role.EMBEDDING, Request(messages, relayed={})), []
        for index, vector in enumerate(map(json.loads, reply.text.splitlines())):
            with self._reading():
                if body.get("dimensions") not in (None, len(vector)):
                    raise ValueError(f"The run's embeddings have {len(vector)} dimensions")
            if body.get("encoding_format") == "base64":
                vector = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
            data.append({"object": "embedding", "index": index, "embedding": vector})
        usage = dict.fromkeys(["prompt_tokens", "total_tokens"], reply.usage.input or 0)
        return _as_json(
            {"object": "list", "model": body.get("model"), "data": data, "usage": usage}
        )

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        """The run hears of a request that cannot be served, since its client may say nothing."""
        try:
            yield
        except _MALFORMED as error:
            why = str(error) if type(error) is ValueError else "It is not in this API's form"
            if isinstance(error, ValidationError):
                first = error.errors()[0]
                why = f"{first['loc'][0] if first['loc'] else 'body'}: {first['msg']}"
            whose = f"the {self._role} of {self._arm.name}"
            self._ledger.note(f"The proxy refused a request from {whose}. {why}.")
            raise _Refusal(f"{why}.") from None

    def _ask(self, role: Role, request: Request) -> Reply:
        with self._state:
            self._calls += role != Role.EMBEDDING
            if self.is_spent:
                raise _Refusal(f"An episode has up to {self.most_calls:,} calls.")
        try:
            with self._counted() as journal:
                if not (source := self._models.source(self._arm, role)):
                    flag = "--embedding-model" if role == Role.EMBEDDING else "--model"
                    who = f"The {self._role} of {self._arm.name}"
                    raise InputError(f"{who} has called the proxy. Give {flag} NAME, to answer it.")
                reply, self._refusal = journal.reply(role, source, request), None
                return reply
        except (*REFUSED, BadReply) as refusal:
            code = "context_length_exceeded" if isinstance(refusal, ContextFull) else None
            raise _Refusal(str(refusal), code=code) from None
        except BaseException:  # Its words may name the run.
            raise _Refusal("The model cannot be asked.") from None

    def _out_of_turn(self) -> Broken:
        said = (
            f"The {self._role} of {self._arm.name} called the proxy out of its turn, and got no "
            "answer. Have it finish its work before its methods return, and not in the background."
        )
        if self._role == Role.MEMORY:  # It may have no next turn, at which to fail.
            self._ledger.note(said)
        return Broken(said)

    @contextlib.contextmanager
    def _counted(self) -> Iterator[Journal]:
        """Holds a call in flight, and keeps its fault for `billing`."""
        with self._state:
            self._busy_since = self._busy_since if self._in_flight else time.monotonic()
            journal, self._in_flight = self._journal, self._in_flight + 1
        try:
            self.check()
            if not journal:
                raise self._out_of_turn()
            yield journal
        except (*REFUSED, BadReply) as refusal:
            self._refusal = refusal
            raise
        except BaseException as failure:
            self._failure = None if isinstance(failure, NotOnRecord) else self._failure or failure
            raise
        finally:
            with self._state:
                self._in_flight -= 1
                self._busy += 0 if self._in_flight else time.monotonic() - self._busy_since
                self._state.notify_all()


def _calls_in(message: Message) -> str:
    calls = [[call["id"], call["function"]] for call in message.get("tool_calls", ())]
    return json.dumps([message["content"] or None, calls]) if calls else ""


def _as_json(body: Json, status: int = 200) -> Response:
    return Response(json.dumps(body), status, media_type="application/json")
