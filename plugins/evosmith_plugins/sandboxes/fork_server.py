"""Forks guests from one warm interpreter. This file's text runs under bubblewrap, with only the standard library.

Starting Python takes ten times as long as forking it. The fork server never sees a task or runs a guest's code. Each
message on its standard input is a folder size, a process name and a socket. For each it makes new namespaces of every
kind, with fresh scratch folders and no capabilities, as bubblewrap would, and there runs `guest.py` on that socket.

Its arguments are the text of `guest.py`, and `own-users` if each guest is to become a user of its own, or `same-user`.
"""

import ctypes
import fcntl
import gc
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable
from typing import Any, NoReturn

CLONE3 = 435  # On every architecture.
NEWNS, NEWCGROUP, NEWUTS, NEWIPC, NEWUSER, NEWPID, NEWNET = (1 << bit for bit in (17, 25, 26, 27, 28, 29, 30))
RDONLY, NOSUID, NODEV, NOEXEC = 1, 2, 4, 8
SET_DUMPABLE, SET_NAME, CAPBSET_DROP = 4, 15, 24
CAPABILITIES_V3, SETGID_AND_SETUID = 0x20080522, 0b1100_0000
SET_INTERFACE_FLAGS, UP = 0x8914, 1

libc = ctypes.CDLL(None, use_errno=True)
syscall, mount, prctl, capset = libc.syscall, libc.mount, libc.prctl, libc.capset


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def clone(namespaces: int) -> int:
    """As `os.fork`, but the child is the first process of new namespaces."""
    arguments = struct.pack("8Q", namespaces, 0, 0, 0, signal.SIGCHLD, 0, 0, 0)
    return checked(syscall(ctypes.c_long(CLONE3), arguments, ctypes.c_size_t(len(arguments))))


def confine(folder_bytes: int, user: tuple[int, int] | None) -> None:
    os.setsid()  # A process group reaches across namespaces.
    if user:
        for name, line in (("setgroups", "deny"), ("uid_map", "{0} {0} 1"), ("gid_map", "{1} {1} 1")):
            file = os.open(f"/proc/self/{name}", os.O_WRONLY)
            os.write(file, line.format(*user).encode())
            os.close(file)
    for kind, target, flags, options in (
        (b"tmpfs", b"/tmp", NOSUID | NODEV, b"mode=1777,size=%d" % folder_bytes),
        (b"tmpfs", b"/work", NOSUID | NODEV, b"mode=1777,size=%d" % folder_bytes),
        (b"devpts", b"/dev/pts", NOSUID | NOEXEC, b"newinstance,ptmxmode=0666,mode=620"),
        (b"proc", b"/proc", RDONLY | NOSUID | NODEV | NOEXEC, None),
    ):
        checked(mount(kind, target, kind, ctypes.c_ulong(flags), options))
    os.chdir("/work")
    with socket.socket() as probe:
        fcntl.ioctl(probe, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    capability = 0
    while prctl(CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    kept = 0 if user else SETGID_AND_SETUID  # The guest loses these two by using them.
    checked(capset(struct.pack("Ii", CAPABILITIES_V3, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0)))


def supervise(guest: Callable[[], None], name: bytes) -> NoReturn:
    """Lasts until the guest ends or the host hangs up. The kernel then kills all that is left in the namespace."""
    checked(prctl(SET_DUMPABLE, 0, 0, 0, 0))  # Or the guest could trace this process, and hold it.
    pid = os.fork()
    if pid == 0:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        prctl(SET_DUMPABLE, 1, 0, 0, 0)
        guest()
    prctl(SET_NAME, name, 0, 0, 0)  # The host finds this process by it.
    ends = select.poll()
    ends.register(0, select.POLLRDHUP)
    ends.register(os.pidfd_open(pid), select.POLLIN)
    ends.poll()
    os._exit(0)


def main() -> None:
    guest: dict[str, Any] = {"__name__": "guest"}
    exec(sys.argv.pop(1), guest)
    user = (os.getuid(), os.getgid()) if sys.argv.pop() == "same-user" else None
    namespaces = NEWNS | NEWCGROUP | NEWUTS | NEWIPC | NEWPID | NEWNET | (NEWUSER if user else 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps children, and a guest's orphans.
    guest["execute"]("pass", "<warm>", {})  # The compiler sets itself up at its first use.
    gc.freeze()
    host = socket.socket(fileno=0)
    while True:
        message, descriptors, _, _ = socket.recv_fds(host, 64, 1)
        if not descriptors:
            return
        size, name = message.split()
        connection = descriptors[0]
        is_child = False
        try:
            is_child = clone(namespaces) == 0
            if is_child:
                host.detach()
                for standard in (0, 1, 2):
                    os.dup2(connection, standard)
                os.close(connection)
                connection = 2
                confine(int(size), user)
                supervise(guest["main"], name)
        except OSError as error:
            os.write(connection, f"{error}\n".encode())
        finally:
            if is_child:
                os._exit(1)
        os.close(connection)


if __name__ == "__main__":
    main()
