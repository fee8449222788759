"""bubblewrap's guests are forked from one process, and are no closer to each other for that."""

import asyncio
from contextlib import suppress

import psutil
import pytest

from evosmith import Limits, Outage
from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap

MARK = """
import os, socket
for folder in ("/tmp", "/work"):
    open(f"{folder}/mark", "w").close()
server = socket.create_server(("127.0.0.1", 8123))
"""
LOOK = """
import os, socket
print(os.listdir("/tmp"), os.listdir("/work"), sum(map(str.isdigit, os.listdir("/proc"))))
print(socket.socket().connect_ex(("127.0.0.1", 8123)) != 0)
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(params=["fork server", "no fork server"])
def within(request, bubblewrap, monkeypatch):
    """Runs a function of a sandbox, in each of the ways in which one can start."""

    async def refuse(self, limits):
        raise Outage("no namespaces within namespaces")

    if request.param == "no fork server":
        monkeypatch.setattr("evosmith_plugins.sandboxes.forked.ForkServer.fork", refuse)

    async def run(function):
        sandbox = Bubblewrap()
        assert ("anew" in await sandbox.start()) == (request.param == "no fork server")
        try:
            return await function(lambda: sandbox.open({}, Limits(), {}))
        finally:
            await sandbox.close()

    return lambda function: asyncio.run(run(function))


def test_guests_side_by_side_share_no_file_process_or_port(within):
    async def neighbours(open):
        one, other = await open(), await open()
        assert (await one.run(MARK)).error is None
        seen = await other.run(LOOK)
        rights = await other.run("print(open('/proc/self/status').read())")
        await other.run("os.kill(0, 9)")  # Its whole process group.
        alive = await one.run("server.getsockname()[1]")
        await one.close(), await other.close()
        return seen.output, "CapEff:\t0000000000000000" in rights.output, alive.output

    assert within(neighbours) == ("[] [] 2\nTrue\n", True, "8123\n")


def test_a_guest_starts_after_the_fork_server_has_died(within):
    others = set(psutil.Process().children(recursive=True))

    async def kill_and_open(open):
        ours = set(psutil.Process().children(recursive=True)) - others
        for process in ours:
            with suppress(psutil.NoSuchProcess):  # It may have ended with its parent.
                process.kill()
        while any(map(is_alive, ours)):
            await asyncio.sleep(0.01)
        session = await open()
        seen = await session.run("1 + 1")
        await session.close()
        return seen.output

    assert within(kill_and_open) == "2\n"
