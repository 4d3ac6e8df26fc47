"""Serves one reader's sitting on loopback.

The page gets pixels and progress, in messages whose form is the same whatever the truth.
"""

import contextlib
import secrets
import socket
from collections.abc import Callable
from importlib import resources
from typing import Any

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from dprime.errors import StorageError
from dprime.experiments.sitting import Sitting

MARK_COLOUR = (255, 150, 0)

_HOST = "127.0.0.1"
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Pages:
    """The handlers never wait in mid-step, so requests reach the sitting one at a time."""

    def __init__(self, sitting: Sitting, token: str, port: int) -> None:
        self.sitting, self.token = sitting, token
        self.hosts = {f"{_HOST}:{port}", f"localhost:{port}"}

    async def guard(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        host, token = request.headers.get("host"), request.query_params.get("token", "")
        if (
            host not in self.hosts
            or request.headers.get("origin", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(token.encode(), self.token.encode())
        ):
            return PlainTextResponse("Open the address that dprime read printed.", 403, _HEADERS)
        response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    async def file(self, request: Request) -> Response:
        name, media_type = _FILES[request.url.path]
        text = (resources.files("dprime.experiments") / name).read_text("utf-8")
        return Response(text.replace("TOKEN", self.token), media_type=media_type)

    def _state(self) -> dict[str, Any]:
        design, (number, step) = self.sitting.design, self.sitting.current()
        state = {
            "reader": self.sitting.reader,
            "question": design.question,
            "choices": list(design.choices),
            "sides": design.spec.kind == "forced-choice",
            "zoom": design.spec.zoom,
            "blocks": design.blocks,
            "number": number,
            "done": step is None,
        }
        if step is None:
            return state
        return state | {
            "block": step.block,
            "place": step.place,
            "length": step.length,
            "practice": step.practice,
        }

    async def state(self, request: Request) -> Response:
        return JSONResponse(self._state())

    async def picture(self, request: Request) -> Response:
        number, step = self.sitting.current()
        if step is None or request.path_params["number"] != number:
            return JSONResponse({"state": self._state()}, 409)
        design = self.sitting.design
        colours = np.dstack([design.picture(step.stimulus)] * 3)
        if (marks := design.marks(step.stimulus)) is not None:
            colours[marks] = MARK_COLOUR
        # Raw bytes: the size of a compressed image could hint at its content.
        columns = {"X-Columns": str(colours.shape[1])}
        return Response(colours.tobytes(), headers=columns, media_type="application/octet-stream")

    async def answer(self, request: Request) -> Response:
        try:
            body = await request.json()
            outcome = self.sitting.answer(body["number"], body["response"], body.get("response_ms"))
        except StorageError as error:
            return PlainTextResponse(str(error), 507)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            return PlainTextResponse(f"That is not an answer: {error}", 400)
        reply = {"correct": outcome.correct, "state": self._state()}
        return JSONResponse(reply, 200 if outcome.recorded else 409)


def application(sitting: Sitting, token: str, port: int) -> Starlette:
    pages = _Pages(sitting, token, port)
    routes = [
        *(Route(path, pages.file) for path in _FILES),
        Route("/state", pages.state),
        Route("/picture/{number:int}", pages.picture),
        Route("/answer", pages.answer, methods=["POST"]),
    ]
    return Starlette(
        routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=pages.guard)]
    )


def serve(sitting: Sitting, port: int, announce: Callable[[str], None]) -> None:
    """Runs until Ctrl-C. `announce` is given the page's address once it can be opened."""
    sitting.current()  # catching up with earlier answers can take a moment
    token = secrets.token_urlsafe(24)
    with socket.create_server((_HOST, port)) as listener, contextlib.suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            application(sitting, token, port),
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        announce(f"http://{_HOST}:{port}/?token={token}")
        uvicorn.Server(config).run([listener])
