"""One reply being written: choosing its tokens, guessing the next ones, and knowing when it ends."""

import json
import re
from concurrent.futures import Future
from typing import Any, Literal

import torch
from llguidance import LLMatcher, LLTokenizer

from evosmith import Reply, Request, Usage
from evosmith_plugins.models.local.network import Cache

TOP_P = 0.95
_LONGEST_GUESS = 8
_NGRAM = 3  # How many tokens must match for what followed them to be a guess.


class Generation:
    """A request under way. `tokens` holds its prompt, and then its reply so far."""

    def __init__(self, prompt: list[int], limit: int, request: Request, tokenizer: Any) -> None:
        self.tokens, self.request, self.cache = list(prompt), request, Cache()
        self.future: Future[Reply] = Future()
        self.finish: Literal["stop", "length"] | None = None
        self._start, self._limit, self._tokenizer = len(prompt), limit, tokenizer
        self._random = torch.Generator().manual_seed(request.seed)
        self._grammar: LLMatcher | None = None
        self._follows: dict[tuple[int, ...], int] = {}
        self._indexed = _NGRAM
        self._guess_length = 2

    def constrain(self, vocabulary: LLTokenizer) -> None:
        """From now on, only tokens that keep the reply within its schema can be chosen."""
        spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = LLMatcher.grammar_from_json_schema(json.dumps(self.request.schema), defaults=spacing)  # type: ignore[arg-type]
        self._grammar = LLMatcher(vocabulary, grammar, log_level=0)
        if self._grammar.is_error():
            raise ValueError(f"the reply's schema cannot be enforced: {self._grammar.get_error()}")

    def guess(self) -> list[int]:
        """What followed the last few tokens when they last occurred. Programs copy a lot from their task.

        Checking a guess takes no extra pass through the weights, and a wrong one changes nothing.
        """
        tokens = self.tokens
        for at in range(self._indexed, len(tokens)):
            self._follows[tuple(tokens[at - _NGRAM : at])] = at
        self._indexed = len(tokens)
        at = self._follows.get(tuple(tokens[-_NGRAM:]), len(tokens))
        return tokens[at : at + self._guess_length]

    def advance(self, logits: torch.Tensor, guess: list[int], stops: set[int]) -> None:
        """Takes a token from each row of `logits`, for as long as the rows follow from the guess."""
        for row, guessed in zip(logits, [*guess, None], strict=True):
            token = self._choose(row)
            self.tokens.append(token)
            self.finish = self._ending(token in stops)
            if self.finish or token != guessed:
                break
        if guess and guessed is None:  # All of the guess was right.
            self._guess_length = min(2 * self._guess_length, _LONGEST_GUESS)
        elif guess:
            self._guess_length = max(self._guess_length // 2, 1)
        self.cache.length = len(self.tokens) - 1  # Forgets the part of the guess that was wrong.

    def reply(self) -> Reply:
        assert self.finish
        return Reply(self._text(), self.finish, Usage(1, self._start, len(self.tokens) - self._start, 0.0))

    def _choose(self, logits: torch.Tensor) -> int:
        if self._grammar:
            allowed = torch.frombuffer(bytearray(self._grammar.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        if self.request.temperature:
            probabilities, tokens = (logits / self.request.temperature).softmax(0).topk(min(64, len(logits)))
            probabilities = probabilities * (probabilities.cumsum(0) - probabilities < TOP_P)
            token = int(tokens[torch.multinomial(probabilities, 1, generator=self._random)])
        else:
            token = int(logits.argmax())
        if self._grammar:
            self._grammar.consume_token(token)
        return token

    def _ending(self, stopped: bool) -> Literal["stop", "length"] | None:
        if stopped or (self._grammar and self._grammar.is_stopped()):
            return "stop"
        if self.request.enough and re.search(self.request.enough, self._text()):
            return "stop"
        return "length" if len(self.tokens) - self._start >= self._limit else None

    def _text(self) -> str:
        return str(self._tokenizer.decode(self.tokens[self._start :], skip_special_tokens=True))
