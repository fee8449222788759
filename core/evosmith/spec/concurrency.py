"""Three small bridges between plain and asynchronous code."""

import asyncio
import inspect
from collections.abc import Awaitable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
MaybeAsync: TypeAlias = T | Awaitable[T]


async def settle(result: MaybeAsync[T]) -> T:
    """The result of a component's method, whether that was a `def` or an `async def`."""
    return await result if inspect.isawaitable(result) else result


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Results in the order given. The first error cancels the rest and is raised as it is."""
    running = [asyncio.ensure_future(item) for item in work]
    try:
        return list(await asyncio.gather(*running))
    except BaseException:
        for item in running:
            item.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        raise


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end, also where an event loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _in_thread(work)
    return asyncio.run(work)


def _in_thread(work: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)
                raise
    finally:
        loop.close()
