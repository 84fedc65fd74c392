"""Starts Ray on this machine or joins a cluster, and leaves again."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

from leaguectl.core.errors import LeagueError, UsageError

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_OVERRIDE_JOB_RUNTIME_ENV": "1",  # Our `py_modules` hold those of a submitted job too.
}
_PRIVATE = {
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this binds Ray to loopback.
}
_SECONDS_TO_KNOCK = 4
_LEAST_SECONDS_TO_JOIN = 15
_HOW = "Start one with `ray start --head` and give its HOST:PORT, or use --ray local."


@contextmanager
def connect(
    address: str, cpus: int, runtime_env: Mapping[str, Any], patience: float
) -> Iterator[None]:
    """A `local` Ray is told that it has `cpus`: they are slots, and need not all be cores."""
    if ray.is_initialized():
        raise UsageError(
            "This process is connected to Ray already. Call ray.shutdown() first: leaguectl "
            "connects by itself, to send your files along."
        )
    options = {"runtime_env": dict(runtime_env), "logging_level": logging.ERROR}
    with ExitStack() as stack:
        stack.enter_context(_configured(address == "local"))
        if address == "local":
            stack.callback(_shut_down)
            _start(cpus, options)
        else:
            _join(address, options, max(patience, _LEAST_SECONDS_TO_JOIN))
            stack.callback(_shut_down)
        yield


def _start(cpus: int, options: dict[str, Any]) -> None:
    handler = signal.getsignal(signal.SIGTERM)
    try:
        # A worker that starts before the runtime environment is known could never be used.
        lean = {"prestart_worker_first_driver": False, "enable_worker_prestart": False}
        ray.init("local", num_cpus=cpus, include_dashboard=False, _system_config=lean, **options)
    except Exception as error:
        raise LeagueError(f"Ray did not start: {error} Its logs may say more.") from error
    finally:
        if signal.getsignal(signal.SIGTERM) is not handler:
            signal.signal(signal.SIGTERM, handler)


def _join(address: str, options: dict[str, Any], patience: float) -> None:
    """Ray tries an address for many minutes and cannot be cancelled, so it does so in a thread."""
    if address != "auto":
        _knock(address)
    joined: Future[None] = Future()

    def attempt() -> None:
        try:
            ray.init(address, **options)
            joined.set_result(None)
        except Exception as error:
            joined.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        joined.result(patience)
    except TimeoutError:
        raise UsageError(
            f"Could not join Ray at {address} in {patience:g} s. Check that this is the port of "
            "its head, and that this machine is one of its nodes; or raise ray.patience."
        ) from None
    except ray.exceptions.AuthenticationError as error:
        raise UsageError(
            f"Ray at {address} wants its token, and this process has none or another. Put it in "
            "RAY_AUTH_TOKEN, or in a file named by RAY_AUTH_TOKEN_PATH."
        ) from error
    except Exception as error:
        raise UsageError(f"Could not join Ray at {address}: {error}\n{_HOW}") from error


def _knock(address: str) -> None:
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if "/" in address or not host or not port:
        raise UsageError(
            f"--ray takes local, auto or the head's HOST:PORT, not {address!r}. For a cluster "
            "elsewhere, run this command on one of its nodes, or through `ray job submit`."
        )
    try:
        socket.create_connection((host, port), _SECONDS_TO_KNOCK).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"No Ray cluster answers at {address} ({error}). {_HOW}") from error


def _auth_mode() -> str:
    """With no token to offer, only a cluster whose authentication is off can be joined."""
    has_token = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys()
    has_file = Path("~/.ray/auth_token").expanduser().is_file()
    return os.environ.get("RAY_AUTH_MODE", "token" if has_token or has_file else "disabled")


def _shut_down() -> None:
    ray.shutdown(wait_for_processes=True)


@contextmanager
def _configured(local: bool) -> Iterator[None]:
    """Sets Ray's variables for its processes, and for this one, which read them on import."""
    wanted = _ALWAYS | (_PRIVATE if local else {"RAY_AUTH_MODE": _auth_mode()})
    before = {name: os.environ.get(name) for name in wanted}
    constants = ray_constants.ENABLE_RAY_CLUSTER, ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
    os.environ.update(wanted)
    ray_constants.ENABLE_RAY_CLUSTER = constants[0] and not local
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False  # It would upload the whole folder.
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER, ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = constants
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
