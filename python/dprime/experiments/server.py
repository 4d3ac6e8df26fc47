"""Serves one reader's sitting on loopback.

The page gets pixels and progress, in messages whose form is the same whatever the truth.
"""

import contextlib
import errno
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

from dprime.errors import FolderInUseError, InputError, StorageError
from dprime.experiments.sitting import Sitting
from dprime.specs.kinds.experiment import MOST_ZOOM

MARK_COLOUR = (255, 150, 0)

_HOST = "127.0.0.1"
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/screen.js": ("screen.js", "text/javascript"),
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

    def __init__(self, sitting: Sitting, token: str, port: int, ending: str) -> None:
        self.sitting, self.token, self.ending = sitting, token, ending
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
        sitting, design = self.sitting, self.sitting.design
        (number, step), undoable = sitting.current(), sitting.undoable
        state = {
            "reader": sitting.reader,
            "preview": sitting.is_preview,
            "question": design.question,
            "instructions": design.spec.instructions,
            "choices": list(design.choices),
            "zoom": design.spec.zoom,
            "most_zoom": MOST_ZOOM,
            "blocks": len(lengths := design.block_lengths),
            "blocks_together": design.blocks_together,
            "total": sum(lengths),
            "time_left": sitting.time_left(),
            "minutes_left": sitting.minutes_left(),
            "number": number,
            "undoable": undoable and undoable.response,
            "done": step is None,
        }
        if step is None:
            return state | {"ending": self.ending}
        return state | {
            "block": step.block,
            "place": step.place,
            "length": step.length,
            "practice": step.practice,
            "feedback": design.feedback(step, 1) is not None,
            "parts": [part._asdict() for part in design.parts(step.stimulus)],
        }

    async def example(self, request: Request) -> Response:
        if (step := self.sitting.current()[1]) is None:
            return JSONResponse({"explanation": "", "pictures": {}})
        design = self.sitting.design
        pictures = {name: greys.tolist() for name, greys in design.example(step.stimulus).items()}
        return JSONResponse(
            {"explanation": design.explanation(step.stimulus), "pictures": pictures}
        )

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
            step, details = self.sitting.current()[1], (body["number"], body["response"])
            outcome = self.sitting.answer(*details, body.get("response_ms"), body.get("zoom"))
        except (FolderInUseError, StorageError) as error:
            return PlainTextResponse(str(error), 507)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            return PlainTextResponse(f"That is not an answer: {error}", 400)
        told = step and outcome.recorded and self.sitting.design.feedback(step, body["response"])
        reply = {"correct": outcome.correct, "feedback": told and told[1], "state": self._state()}
        return JSONResponse(reply, 200 if outcome.recorded else 409)

    async def undo(self, request: Request) -> Response:
        try:
            status = 200 if self.sitting.undo() else 409
        except StorageError as error:
            return PlainTextResponse(str(error), 507)
        return JSONResponse({"state": self._state()}, status)


def application(sitting: Sitting, token: str, port: int, ending: str) -> Starlette:
    pages = _Pages(sitting, token, port, ending)
    routes = [
        *(Route(path, pages.file) for path in _FILES),
        Route("/state", pages.state),
        Route("/example", pages.example),
        Route("/undo", pages.undo, methods=["POST"]),
        Route("/picture/{number:int}", pages.picture),
        Route("/answer", pages.answer, methods=["POST"]),
    ]
    return Starlette(
        routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=pages.guard)]
    )


def serve(sitting: Sitting, port: int, announce: Callable[[str], None], ending: str) -> None:
    """Runs until Ctrl-C. `announce` is given the page's address once it can be opened.

    `ending` is the command that the last page names for the report.
    """
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(f"port {port} {problem}; give another, or leave out --port") from None
    with listener, contextlib.suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            application(sitting, token, port, ending),
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        announce(f"http://{_HOST}:{port}/?token={token}")
        uvicorn.Server(config).run([listener])
