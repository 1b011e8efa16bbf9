"""Copying one file from a web server, and trying again after a transient failure.

`requests` follows redirects and reads the proxy settings. Its own retries end once the headers have arrived, so the
loop here also resumes a transfer that breaks off. Import this module only when it is needed: `requests` loads slowly.
"""

import hashlib
import ssl
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from time import monotonic, sleep
from typing import Any, BinaryIO

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry, exceptions

# These limits were set by hand, to outlast a busy server without keeping somebody who is offline waiting.
_SILENT_SECONDS = 15  # A connection that is silent for this long is dropped.
_ANSWER_SECONDS = 30  # The limit for looking up the host, connecting and following all redirects.
_PAUSES = (0.5, 1, 2, 4, 8)  # Seconds between attempts. The sequence starts again whenever the download advances.
_RETRY_SECONDS = 90  # No attempt starts later than this after the download last advanced.
_OFFLINE_SECONDS = 1  # The same limit when the server has never been reached.

_TRANSIENT_STATUSES = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)}


class TransferError(Exception):
    """The file did not arrive. The message is a phrase that gives the cause."""


class _TransientError(TransferError):
    """A failure that may not happen again. The server may have asked for a `pause`, in seconds."""

    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


class _UnreachableError(_TransientError):
    """No connection could be made."""


def transfer(address: str, file: BinaryIO, sha256: str, progress: Callable[[int, int], None]) -> None:
    """Fill the empty `file` from `address`, or raise `TransferError`.

    `progress` is called with the number of bytes so far and the total, which is 0 if the server does not give it.
    """
    with requests.Session() as session:
        session.mount("https://", _SystemCertificates())
        for _ in range(2):  # A file that was damaged on the way gets a second chance.
            _empty(file)
            _copy_with_retries(session, address, file, progress)
            file.seek(0)
            if hashlib.file_digest(file, "sha256").hexdigest() == sha256:  # type: ignore[call-overload]
                return
    raise TransferError("the server sent a file with the wrong checksum")


def _copy_with_retries(
    session: requests.Session, address: str, file: BinaryIO, progress: Callable[[int, int], None]
) -> None:
    pauses, started, furthest, was_reached = iter(_PAUSES), monotonic(), 0, False
    while True:
        try:
            _copy_the_rest(session, address, file, progress)
            return
        except _TransientError as error:
            was_reached |= not isinstance(error, _UnreachableError)
            if file.tell() > furthest:
                pauses, started, furthest = iter(_PAUSES), monotonic(), file.tell()
            pause = max(next(pauses, float("inf")), error.pause)
            if monotonic() - started + pause > (_RETRY_SECONDS if was_reached else _OFFLINE_SECONDS):
                raise
            sleep(pause)


def _copy_the_rest(
    session: requests.Session, address: str, file: BinaryIO, progress: Callable[[int, int], None]
) -> None:
    """One attempt, which asks only for the bytes that `file` lacks."""
    headers = {"Accept-Encoding": "identity"}  # Positions in a compressed stream would not match those in the file.
    if file.tell():
        headers["Range"] = f"bytes={file.tell()}-"
    with _request(session, address, headers) as response:
        if file.tell() and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # The last attempt broke off after the final byte. The checksum will confirm that.
        _check_status(response)
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:  # This server cannot resume.
            _empty(file)
        total = file.tell() + response.raw.length_remaining if response.raw.length_remaining else 0
        for piece in _pieces(response):
            file.write(piece)
            progress(file.tell(), total)


def _request(session: requests.Session, address: str, headers: dict[str, str]) -> requests.Response:
    """The server's response. It is requested in a thread, because no timeout covers the look-up of a host's name."""
    response: Future[requests.Response] = Future()

    def ask() -> None:
        try:
            response.set_result(session.get(address, headers=headers, stream=True, timeout=_SILENT_SECONDS))
        except Exception as error:
            response.set_exception(_explained(error))

    threading.Thread(target=ask, daemon=True).start()
    try:
        return response.result(_ANSWER_SECONDS)
    except TimeoutError:
        raise _UnreachableError(f"no answer for {_ANSWER_SECONDS:g} seconds") from None


def _check_status(response: requests.Response) -> None:
    if response.ok:
        return
    cause, pause = f"HTTP error {response.status_code}", 0.0
    if response.status_code not in _TRANSIENT_STATUSES:
        raise TransferError(cause)
    with suppress(exceptions.InvalidHeader):
        pause = Retry().get_retry_after(response.raw) or 0
    raise _TransientError(f"{cause}; the server asks for a pause of {pause:,.0f} s" if pause else cause, pause)


def _pieces(response: requests.Response) -> Iterator[bytes]:
    """The body as it arrives, so that nothing is lost in a buffer when the connection breaks."""
    try:
        while piece := response.raw.read1(2**16):
            yield piece
    except exceptions.HTTPError as error:
        raise _explained(error) from error


def _explained(error: BaseException) -> TransferError:
    """Classify a failure by its chain of causes, and describe it without the libraries' long wrappers."""
    chain = [error]
    while cause := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(cause)

    def involves(*kinds: type[BaseException]) -> bool:
        return any(isinstance(each, kinds) for each in chain)

    detail = getattr(chain[-1], "strerror", None) or " ".join(str(chain[-1]).split())
    if involves(ssl.SSLCertVerificationError):
        return TransferError("the server's certificate is not trusted; REQUESTS_CA_BUNDLE can name one to trust")
    if involves(exceptions.ProxyError):
        return _UnreachableError(f"the proxy failed: {detail}")
    if involves(exceptions.ConnectTimeoutError, exceptions.NewConnectionError):
        return _UnreachableError(f"no connection to the server: {detail}")
    if involves(exceptions.ReadTimeoutError):
        return _TransientError(f"no answer for {_SILENT_SECONDS:g} seconds")
    if involves(exceptions.IncompleteRead):
        return _TransientError("the connection closed before the end of the file")
    if involves(exceptions.ProtocolError, exceptions.SSLError):
        return _TransientError(f"the connection failed: {detail}")
    return TransferError(detail)


def _empty(file: BinaryIO) -> None:
    file.seek(0)
    file.truncate()


class _SystemCertificates(HTTPAdapter):
    """Trusts the system's certificates, SSL_CERT_FILE and SSL_CERT_DIR, none of which `requests` reads.

    `requests` adds REQUESTS_CA_BUNDLE to these, or else the certificates of the package certifi.
    """

    def build_connection_pool_key_attributes(self, *arguments: Any, **keywords: Any) -> Any:
        """The settings of a connection. This is where `requests` lets a subclass supply its own TLS context."""
        host, settings = super().build_connection_pool_key_attributes(*arguments, **keywords)
        if sys.platform == "darwin":  # Python's own context cannot read the Keychain.
            from truststore import SSLContext
        else:
            from ssl import SSLContext
        context = SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        return host, {**settings, "ssl_context": context}
