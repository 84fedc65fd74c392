"""A network of one's own for Ray, which asks clouds' metadata addresses where it is running."""

import ctypes
import os
import secrets
import socket
import struct
import sys
from pathlib import Path

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_FLAGS, _UP = 0x8914, 1


def isolate() -> bool:
    """Leaves this process and its children nothing but a loopback, if the system allows that.

    Call it before any thread starts. Either way, Ray keeps to loopback and gets a fresh token.
    """
    os.environ |= {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",  # Or actors starve beside anything else that is running.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    if sys.platform != "linux":
        return False
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(_NEW_NETWORK) != 0:
        # Some systems grant the namespaces but no rights in them, and there is no way back.
        if not _works_in_a_child(user, group):
            return False
        _enter_as_root(user, group)
    _raise_loopback()
    return True


def _works_in_a_child(user: int, group: int) -> bool:
    if (child := os.fork()) == 0:
        try:
            _enter_as_root(user, group)
            _raise_loopback()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _enter_as_root(user: int, group: int) -> None:
    if ctypes.CDLL(None).unshare(_NEW_USER | _NEW_NETWORK) != 0:
        raise OSError("This system gives users no namespaces.")
    maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)


def _raise_loopback() -> None:
    import fcntl  # Windows has none.

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
