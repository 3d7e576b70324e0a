"""The viewer as a read-only server on this machine. No URL names a file."""

import secrets
import socket
from typing import Any

from flask import Flask, Response, jsonify, request
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.web.pages import Pages
from mulligan.experiments.viewer.web.rendering import render, shell
from mulligan.inputs import InputError

DEFAULT_PORT = 8765


def create_app(pages: Pages, token: str) -> Flask:
    """Its pages lie under `token`, since any user of the machine can reach its port."""
    app = Flask(__name__, static_folder=None)
    # Another site can point its own name at 127.0.0.1 and have a browser read the run.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    @app.before_request
    def follow_the_folder() -> None:
        nonlocal pages
        if request.endpoint and pages.run.is_replaced():
            pages = Pages(RunReader(pages.run.folder))

    @app.get(f"/{token}/")
    def home() -> str:
        return shell(pages.run, pages.revision(), pages.status())

    @app.get(f"/{token}/part/<name>")
    def part(name: str) -> str:
        return pages.part(name, request.args)

    @app.get(f"/{token}/hits")
    def hits() -> Response:
        return jsonify(pages.index().hits(request.args.get("q", "")))

    @app.get(f"/{token}/revision")
    def revision() -> Response:
        return jsonify(pages.revision())

    @app.errorhandler(InputError)
    def missing(error: InputError) -> tuple[str, int]:
        return render("missing.html", message=str(error)), 404

    @app.errorhandler(404)
    def without_token(error: Exception) -> tuple[str, int]:
        return "Open the whole address that mulligan view printed. It is new each time.", 403

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        response.headers["X-Frame-Options"] = "DENY"
        return response

    return app


def listen(run: RunReader, port: int | None) -> tuple[BaseWSGIServer, str]:
    """A bound server, ready for `serve_forever`, and its address."""
    pages, token = Pages(run), secrets.token_hex(16)
    with _bind(port) as bound:
        host, port = bound.getsockname()
        pages.overview()  # A run that cannot be read fails here, and the first page is quick.
        app = create_app(pages, token)
        server = make_server(host, port, app, True, request_handler=_Quiet, fd=bound.fileno())
    return server, f"http://{host}:{port}/{token}/"


def _bind(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _bind(0)
        raise InputError(f"Cannot use port {port}: {error.strerror}. Try --port 0.") from None


class _Quiet(WSGIRequestHandler):
    def log_request(self, *arguments: Any, **named: Any) -> None:
        pass
