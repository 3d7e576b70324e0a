"""Serves one app on one loopback socket, in a thread of its own."""

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

# Else a client that is killed in mid-request puts a traceback on the terminal.
for _name in ("uvicorn", "mcp"):
    logging.getLogger(_name).addHandler(logging.NullHandler())

with contextlib.suppress(ImportError, ValueError):  # An exam has dozens of clients at once.
    import resource

    _soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(_soft, min(_hard, 10_240)), _hard))


@contextlib.contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[str]:
    """Gives its address."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        log_config=None,
        ws="none",
        proxy_headers=False,
        timeout_keep_alive=86_400,
        timeout_graceful_shutdown=1,
    )
    server, port = uvicorn.Server(config), listener.getsockname()[1]
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
