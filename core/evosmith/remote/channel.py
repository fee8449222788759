"""Calls in both directions, over anything that carries batches of bytes in order."""

import asyncio
import pickle
import traceback
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from itertools import count
from typing import Any

from evosmith.spec.errors import EvosmithError, Outage

Handler = Callable[..., Awaitable[Any]]


class Channel:
    """One end. `handlers` answer the other end's calls, and are entered in the order in which those were made."""

    def __init__(self, handlers: Mapping[str, Handler]) -> None:
        self.is_lost = False
        self._handlers = handlers
        self._numbers = count()
        self._unsent: list[bytes] = []
        self._has_unsent = asyncio.Event()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Future[Any]] = {}

    async def outgoing(self) -> list[bytes]:
        """Waits for messages, which are for the other end's `incoming`."""
        await self._has_unsent.wait()
        self._has_unsent.clear()
        batch, self._unsent = self._unsent, []
        return batch

    def incoming(self, batch: list[bytes]) -> None:
        for message in batch:
            match pickle.loads(message):
                case "call", number, name, arguments:
                    answer = self._answering[number] = asyncio.ensure_future(self._handlers[name](*arguments))
                    answer.add_done_callback(partial(self._reply, number))
                case "cancel", number if number in self._answering:
                    self._answering[number].cancel()
                case "reply", number, value, error if (asked := self._asked.get(number)) and not asked.done():
                    if error:
                        asked.set_exception(error)
                    else:
                        asked.set_result(value)

    def lose(self) -> None:
        """The other end is gone: every call to it, now or later, raises `Outage`."""
        self.is_lost = True
        for asked in self._asked.values():
            if not asked.done():
                asked.set_exception(_lost())

    async def _call(self, name: str, *arguments: object) -> Any:
        if self.is_lost:
            raise _lost()
        number = next(self._numbers)
        self._send("call", number, name, arguments)
        self._asked[number] = asyncio.get_running_loop().create_future()
        try:
            return await self._asked[number]
        except asyncio.CancelledError:
            self._send("cancel", number)
            raise
        finally:
            del self._asked[number]

    def _reply(self, number: int, answer: "asyncio.Future[Any]") -> None:
        del self._answering[number]
        try:
            self._send("reply", number, answer.result(), None)
        except BaseException as error:
            self._send("reply", number, None, _portable(error))

    def _send(self, *message: object) -> None:
        self._unsent.append(pickle.dumps(message))
        self._has_unsent.set()


def _lost() -> Outage:
    return Outage("a worker was lost")


def _portable(error: BaseException) -> Exception:
    """The other end may not know a plugin's classes, so an error travels as the nearest of the core's."""
    if isinstance(error, EvosmithError):
        known = next(cls for cls in type(error).__mro__ if cls.__module__.startswith("evosmith."))
        return known(str(error))  # type: ignore[no-any-return]
    foreign = RuntimeError(f"{type(error).__name__}: {error}")
    foreign.add_note("".join(traceback.format_exception(error)))
    return foreign
