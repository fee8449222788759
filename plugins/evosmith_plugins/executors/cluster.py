"""Shares attempts out among workers, and replaces those that are lost."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from attrs import define, field, validators

from evosmith import ConfigError, Outage, Remote, Stopped
from evosmith_plugins.executors.actor import relay, running_actor
from evosmith_plugins.executors.local import InProcess
from evosmith_plugins.extras import require_extra

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger("evosmith")

MOST_LOSSES = 5  # Of one attempt. After that it is likely to be what kills its workers.


@define
class Ray:
    """Runs attempts, with their sandboxes, on a Ray cluster. Models, judges and learners stay with the driver.

    `address` is by default that in `RAY_ADDRESS`, or of the cluster that this machine is part of. `workers`
    defaults to the cluster's CPUs, and is never more than `concurrency`. With no worker for `patience` seconds,
    the run stops.
    """

    address: str = "auto"
    workers: int | None = field(default=None, validator=validators.optional(validators.ge(1)))
    patience: float = field(default=120.0, validator=validators.gt(0))
    _slots: InProcess = field(factory=InProcess, init=False, repr=False)
    _supervisors: list[asyncio.Task[None]] = field(factory=list, init=False, repr=False)
    _load: dict[Remote, int] = field(factory=dict, init=False, repr=False)
    _joined: asyncio.Event = field(factory=asyncio.Event, init=False, repr=False)
    _problem: str = field(default="", init=False, repr=False)
    _connected: bool = field(default=False, init=False, repr=False)

    @staticmethod
    def require() -> None:
        require_extra("ray", ("ray",), "The ray executor", 'Or set executor = "local".')

    async def start(self) -> str:
        import ray

        if not ray.is_initialized():
            try:  # In a thread, where Ray leaves the handling of signals alone.
                await asyncio.to_thread(ray.init, self.address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise ConfigError(
                    f"executor: cannot join a Ray cluster at {self.address!r}. Run Evosmith on one of its nodes, "
                    f"or set executor.address.\n{error}"
                ) from None
            self._connected = True
        return f"Executor: Ray. Nodes: {sum(node['Alive'] for node in ray.nodes())}."

    async def close(self) -> None:
        import ray

        supervisors, self._supervisors = self._supervisors, []
        for supervisor in supervisors:
            supervisor.cancel()
        await asyncio.gather(*supervisors, return_exceptions=True)
        self._slots, self._joined = InProcess(), asyncio.Event()
        if self._connected:
            self._connected = False
            await asyncio.to_thread(ray.shutdown)

    async def map(self, work: Callable[..., Awaitable[R]], jobs: Sequence[T], concurrency: int) -> list[R]:
        import ray

        if not self._supervisors:
            wanted = self.workers or max(int(ray.cluster_resources().get("CPU", 0)), 1)
            wanted = min(wanted, concurrency)
            team = secrets.token_hex(16)
            self._supervisors = [asyncio.create_task(self._supervise_worker(team)) for _ in range(wanted)]
        return await self._slots.map(partial(self._run_on_a_worker, work), jobs, concurrency)

    async def _run_on_a_worker(self, work: Callable[..., Awaitable[R]], job: T) -> R:
        for _ in range(MOST_LOSSES):
            remote = await self._least_busy()
            self._load[remote] += 1
            try:
                return await work(job, on=remote)
            except Outage:
                if not remote.is_lost:
                    raise
            finally:
                if not remote.is_lost:
                    self._load[remote] -= 1
        raise Stopped(f"{MOST_LOSSES} workers in turn were lost with one attempt. {self._problem}")

    async def _least_busy(self) -> Remote:
        try:
            async with asyncio.timeout(self.patience):
                while not self._load:
                    self._joined.clear()
                    await self._joined.wait()
        except TimeoutError:
            why = self._problem or "The cluster may have no CPU free: see `ray status`."
            raise Stopped(f"Ray gave no worker for {self.patience:g} seconds (executor.patience). {why}") from None
        return min(self._load, key=self._load.__getitem__)

    async def _supervise_worker(self, team: str) -> None:
        """Keeps one worker running, and starts another whenever it is lost."""
        while True:
            remote = Remote()
            try:
                async with running_actor(team) as actor:
                    self._load[remote] = 0
                    self._joined.set()
                    try:
                        await relay(remote, actor)
                    finally:
                        remote.lose()
                        del self._load[remote]
            except Exception as error:
                if remote.is_lost:
                    log.warning("A Ray worker was lost. Its attempts go on elsewhere.")
                elif not self._problem:
                    log.warning("A Ray worker could not start. Every node needs Evosmith, in the Python that runs Ray.")
                self._problem = f"Ray said: {str(error).strip()[-600:]}"
                await asyncio.sleep(1)
