"""Continuous batching: a request joins the others at the next step, and leaves when it is done."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import cached_property
from queue import SimpleQueue
from typing import Any

import llguidance.hf
import torch
from llguidance import LLTokenizer

from evosmith import EvosmithError, Outage, Reply, Request
from evosmith_plugins.models.local.generation import Generation
from evosmith_plugins.models.local.network import Feed, Network

log = logging.getLogger("evosmith")

_PROMPT_TOKENS_PER_STEP = 256
_WORTH_WAITING = 16  # Tokens of prefix that another request is about to compute.


class Batcher:
    """Owns the network, on a thread of its own."""

    def __init__(self, load: Callable[[], Network], tokenizer: Any, cache_bytes: int) -> None:
        self._load, self._tokenizer, self._cache_bytes = load, tokenizer, cache_bytes
        self._inbox: SimpleQueue[Generation | None] = SimpleQueue()
        self._waiting: list[Generation] = []
        self._active: list[Generation] = []
        self._kept: list[Generation] = []  # Finished, least recently useful first.
        self._thread = threading.Thread(target=self._serve, name="evosmith-local-model", daemon=True)
        self._thread.start()

    def submit(self, prompt: list[int], limit: int, request: Request) -> Future[Reply]:
        generation = Generation(prompt, limit, request, self._tokenizer)
        self._inbox.put(generation)
        return generation.future

    def close(self) -> None:
        self._inbox.put(None)
        if "_network" in vars(self):  # A download may take minutes, and need not be waited for.
            self._thread.join()

    @cached_property
    def _network(self) -> Network:
        log.info("Loading the model's weights. The first time, they are downloaded.")
        return self._load()

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        return llguidance.hf.from_tokenizer(self._tokenizer, max(self._network.vocabulary, len(self._tokenizer)))

    def _serve(self) -> None:
        while True:
            while not (self._waiting or self._active) or not self._inbox.empty():
                arrival = self._inbox.get()
                if arrival is None:
                    return
                self._waiting.append(arrival)
            try:
                with torch.inference_mode():
                    self._admit()
                    self._step()
            except Exception as error:
                failure = error if isinstance(error, EvosmithError) else Outage(f"the embedded model failed: {error!r}")
                for generation in self._waiting + self._active:
                    _resolve(generation, failure)
                self._waiting, self._active, self._kept = [], [], []

    def _admit(self) -> None:
        """Starts the waiting requests that the cache has room for."""
        network = self._network
        self._active = [generation for generation in self._active if not generation.future.cancelled()]
        for generation in list(self._waiting):
            tokens = sum(len(other.tokens) for other in [*self._active, generation])
            if self._active and tokens * network.bytes_per_token > self._cache_bytes:
                break
            if network.packed and not self._borrow_prefix(generation):
                continue
            self._waiting.remove(generation)
            try:
                if generation.request.schema:
                    generation.constrain(self._vocabulary)
            except ValueError as error:
                _resolve(generation, EvosmithError(str(error)))
            else:
                self._active.append(generation)

    def _borrow_prefix(self, generation: Generation) -> bool:
        """Copies the longest prefix that has been computed. False if a longer one soon will be."""
        wanted = generation.tokens[:-1]  # The last token is always fed, for its logits.
        donor, ready, longest = None, 0, 0
        for other in self._kept + self._active:
            shared = _shared_length(wanted, other.tokens)
            computed = min(shared, other.cache.length)
            longest = max(longest, shared)
            if computed > ready:
                donor, ready = other, computed
        if longest >= ready + _WORTH_WAITING:
            return False
        if donor:
            generation.cache = donor.cache.prefix(ready)
            if donor in self._kept:
                self._kept.remove(donor)
                self._kept.append(donor)
        return True

    def _step(self) -> None:
        """One pass through the network: the next token of every reply, and as much of the prompts as is allowed."""
        network, budget = self._network, _PROMPT_TOKENS_PER_STEP
        plans: list[tuple[Generation, list[int], Feed]] = []
        for generation in self._active:
            unread = generation.tokens[generation.cache.length :]
            if len(unread) == 1 or len(unread) <= budget:
                guess = generation.guess() if network.packed else []
                plans.append((generation, guess, Feed(generation.cache, unread + guess, len(guess) + 1)))
            elif budget > 0:
                plans.append((generation, [], Feed(generation.cache, unread[:budget], 0)))
            budget -= len(unread)
        outputs = network.step([feed for _, _, feed in plans]) if plans else []
        for (generation, guess, feed), logits in zip(plans, outputs, strict=True):
            if feed.wanted:
                generation.advance(logits, guess, network.stops | {self._tokenizer.eos_token_id})
            if generation.finish:
                self._finish(generation)

    def _finish(self, generation: Generation) -> None:
        self._active.remove(generation)
        _resolve(generation, generation.reply())
        if self._network.packed:
            self._kept.append(generation)
            while sum(kept.cache.bytes for kept in self._kept) > self._cache_bytes:
                del self._kept[0]


def _resolve(generation: Generation, outcome: Reply | Exception) -> None:
    with suppress(InvalidStateError):  # Its caller has gone.
        if isinstance(outcome, Reply):
            generation.future.set_result(outcome)
        else:
            generation.future.set_exception(outcome)


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of their common prefix."""
    for index, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return index
    return min(len(first), len(second))
