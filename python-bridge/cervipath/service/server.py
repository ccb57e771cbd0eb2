"""Listening on loopback, for as long as the program that started the bridge lives."""

import os
import secrets
import socket
import sys
import threading
import time
import warnings
from typing import Any

import uvicorn

from cervipath.service.app import make_app
from cervipath.service.jobs import running_job
from cervipath.support.errors import CervipathError, CervipathWarning

_MOST_CONNECTIONS = 64
_GRACE_S = 3


class Bridge:
    def __init__(self, port: int = 0) -> None:
        # asyncio turns off Nagle's 40 ms delay only on sockets that name their protocol.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            self._socket.bind(("127.0.0.1", port))
        except OSError as error:
            self._socket.close()
            raise CervipathError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another."
            ) from error
        self._socket.listen()
        self.port: int = self._socket.getsockname()[1]
        self.token = secrets.token_urlsafe(32)
        config = uvicorn.Config(
            make_app(self.token, self.port),
            log_level="warning",
            ws="none",
            proxy_headers=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_keep_alive=120,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        _pass_warnings_to_jobs()
        self._server.run([self._socket])

    def exit_when_input_closes(self) -> None:
        """The pipe closes however the parent ends, even if it is killed."""
        # On Windows, a read that blocks on standard input itself would stall the loading of libraries.
        pipe = os.dup(sys.stdin.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

        def watch() -> None:
            while os.read(pipe, 4096):
                pass
            self._server.should_exit = True
            time.sleep(_GRACE_S)
            os._exit(0)

        threading.Thread(target=watch, daemon=True).start()


def _pass_warnings_to_jobs() -> None:
    show_elsewhere = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if category is CervipathWarning and (job := running_job.get()):
            job.warn(str(message))
        else:
            show_elsewhere(message, category, *where, **more)

    warnings.simplefilter("always", CervipathWarning)
    warnings.showwarning = show
