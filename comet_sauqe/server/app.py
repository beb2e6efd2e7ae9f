"""The routes of the service, and running it with uvicorn."""

import asyncio
import logging
import socket
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from comet_sauqe import __version__
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.results import build_json_object, encode_json_line
from comet_sauqe.jobs.session import ScoringSession
from comet_sauqe.segment import Segment
from comet_sauqe.server.access import AccessMiddleware, validate_token
from comet_sauqe.server.batcher import QueueFullError, RequestBatcher
from comet_sauqe.server.schema import ErrorResponse, HealthResponse, ScoreRequest, ScoreResponse

logger = logging.getLogger(__name__)

MAX_REQUEST_SEGMENTS = 1000

_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": ErrorResponse, "description": description}
    for status, description in {
        401: "The token is missing or wrong",
        413: "The body has too many bytes or segments",
        422: "The body is invalid",
        503: "The queue is full",
    }.items()
}


def build_app(
    batcher: RequestBatcher, signature: str, language: str = "", token: str = ""
) -> FastAPI:
    """Return the application.

    Args:
        batcher: Scores the requests.
        signature: Identifies the model in each response.
        language: The target language of a request that names none.
        token: If not empty, `POST /score` requires it as a bearer token.
    """
    # The interactive documentation pages would load their scripts from another site.
    app = FastAPI(title="comet-sauqe", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(AccessMiddleware, token=token)
    app.exception_handler(RequestValidationError)(_report_invalid_request)
    max_segments = min(MAX_REQUEST_SEGMENTS, batcher.max_queue_segments)
    security = [Depends(HTTPBearer(auto_error=False))] if token else []  # for OpenAPI only

    @app.get("/health")
    async def get_health() -> HealthResponse:
        """Report that the model is loaded, and the length of the queue."""
        return HealthResponse(queued_segments=batcher.segment_count)

    @app.post(
        "/score", response_model=ScoreResponse, responses=_ERROR_RESPONSES, dependencies=security
    )
    async def score_segments(body: ScoreRequest) -> Response:
        """Return the estimate and the findings of each segment."""
        if (count := len(body.segments)) > max_segments:
            raise HTTPException(413, f"{count:,} segments exceed the limit of {max_segments:,}")
        segments = body.build_segments(language)
        try:
            estimates = await asyncio.wrap_future(batcher.submit_request(segments, body.words))
        except QueueFullError:
            raise HTTPException(503, "the queue is full", {"Retry-After": "1"}) from None
        except SauqeError as error:
            raise HTTPException(422, str(error)) from None
        results = list(map(build_json_object, segments, estimates))
        content = encode_json_line({"signature": signature, "results": results})
        return Response(content, media_type="application/json")

    return app


async def _report_invalid_request(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own response would repeat the whole input."""
    first = error.errors()[0]
    detail = f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}"
    if isinstance(error.body, bytes):
        detail = "the Content-Type must be application/json"
    return JSONResponse({"detail": detail.encode(errors="backslashreplace").decode()}, 422)


def run_server(session: ScoringSession, host: str, port: int, token: str, max_queue: int) -> None:
    """Load the model, and serve until the process is interrupted.

    Raises:
        SauqeError: If `host` needs a token, the address cannot be bound, or the model is invalid.
    """
    validate_token(host, token)
    checker = replace(session.checker, target_language="")  # each segment has its own
    with _bind_socket(host, port) as listener:
        engine = session.engine

        def score_batch(segments: Sequence[Segment], words: bool) -> list[Estimate]:
            return engine.score(segments, words=words, checker=checker, progress=False)

        with closing(RequestBatcher(score_batch, max_queue)) as batcher:
            app = build_app(batcher, session.signature, session.checker.target_language, token)
            authority = f"[{host}]" if ":" in host else host
            logger.info("Listening on http://%s:%d", authority, listener.getsockname()[1])
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _bind_socket(host: str, port: int) -> socket.socket:
    """This precedes loading the model, so that a port in use is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise SauqeError(f"cannot listen on {host}, port {port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
