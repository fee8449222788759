"""Bridges between plain and asynchronous code."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Thread
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
MaybeAsync: TypeAlias = T | Awaitable[T]
"""What a component's method returns, whether it is a `def` or an `async def`."""

_WRONG_THREAD = re.compile(r"main thread|same thread|threaded environment|(running|current) event loop")
_tied_to_this_thread: list[object] = []


async def settle(result: MaybeAsync[T]) -> T:
    """The result of a component's method, whether that was a `def` or an `async def`."""
    return await result if inspect.isawaitable(result) else result


async def without_blocking(method: Callable[..., MaybeAsync[T]], *arguments: object) -> T:
    """Calls a component's method. A plain `def` may block, so it runs in a thread while other work goes on."""
    function = getattr(method, "__func__", method)
    if inspect.iscoroutinefunction(method) or function in _tied_to_this_thread:
        return await settle(method(*arguments))
    outcome: Future[MaybeAsync[T]] = Future()

    def call() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(method(*arguments))
            except BaseException as error:
                outcome.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)

    # A daemon thread, unlike a pool's, does not keep an interrupted program from ending.
    Thread(target=copy_context().run, args=(call,), daemon=True).start()
    try:
        result = await asyncio.wrap_future(outcome)
    except Exception as error:
        if not _WRONG_THREAD.search(str(error)):
            raise
        _tied_to_this_thread.append(function)  # Signals, SQLite connections and the event loop work only here.
        result = method(*arguments)
    return await settle(result)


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
