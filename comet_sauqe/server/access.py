"""Who may use the service, and how large a request may be."""

import hmac
import ipaddress
import re

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comet_sauqe.errors import SauqeError

TOKEN_VARIABLE = "SAUQE_TOKEN"
MIN_TOKEN_LENGTH = 16
MAX_BODY_BYTES = 2_000_000

_PUBLIC_PATHS = "/health", "/openapi.json"


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback address. No name is resolved."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def validate_token(host: str, token: str) -> None:
    """Raise `SauqeError` if `token` is weak, or if it is empty and `host` is not loopback."""
    if not token and not is_loopback(host):
        raise SauqeError(
            f"--host {host!r} is not a loopback address, so it needs a token; "
            f"set {TOKEN_VARIABLE} to a secret of at least {MIN_TOKEN_LENGTH} characters"
        )
    if token and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_LENGTH},}}", token):
        raise SauqeError(
            f"{TOKEN_VARIABLE} needs at least {MIN_TOKEN_LENGTH} ASCII characters, and no spaces"
        )


class AccessMiddleware:
    """Rejects an unauthorized or oversized request before its body is parsed."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (error := self._find_error(scope)):
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await response(scope, receive, send)
            return
        byte_count = 0

        async def receive_with_limit() -> Message:  # a chunked body has no Content-Length
            nonlocal byte_count
            message = await receive()
            byte_count += len(message.get("body", b""))
            if byte_count > MAX_BODY_BYTES:
                raise _build_size_error()
            return message

        await self._app(scope, receive_with_limit, send)

    def _find_error(self, scope: Scope) -> HTTPException | None:
        headers = Headers(scope=scope)
        if not self._token:
            # Otherwise a web page could reach the service through a name that it controls.
            host = re.sub(r":\d+\Z", "", headers.get("host", "localhost")).strip("[]")
            if not is_loopback(host):
                return HTTPException(403, f"a Host other than loopback needs {TOKEN_VARIABLE}")
        elif scope["path"] not in _PUBLIC_PATHS:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                token.encode(), self._token.encode()
            ):
                challenge = {"WWW-Authenticate": "Bearer"}
                return HTTPException(401, "the bearer token is missing or wrong", challenge)
        is_oversized = int(headers.get("content-length", 0)) > MAX_BODY_BYTES
        return _build_size_error() if is_oversized else None


def _build_size_error() -> HTTPException:
    return HTTPException(413, f"the body exceeds the limit of {MAX_BODY_BYTES:,} bytes")
