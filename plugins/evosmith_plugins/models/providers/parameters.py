"""What a request asks of a model besides the prompt, and how that adapts to what the provider will take."""

import logging
import re
import sys
from typing import Any

from attrs import define, field

from evosmith import Request
from evosmith_kit.dialogue.fitting import size
from evosmith_plugins.models.providers.billing import SHORT_REPLY
from evosmith_plugins.models.providers.failure import Failure
from evosmith_plugins.models.providers.faults import Fault, fault_of, rate_limit_below_request
from evosmith_plugins.models.providers.tool_calls import as_offered

log = logging.getLogger("evosmith")

LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_OPTIONAL = ("temperature", "seed", "response_format", "stream_options", "stream", *LIMIT_NAMES)
# The makers of these models warn that a low temperature makes them repeat themselves without end.
_LOOPS_IF_GREEDY = re.compile(r"gemini-([3-9]|[1-9]\d\b|.*latest)|deepseek-r1|qwq|qwen.*thinking", re.I)


@define
class ReplyLimit:
    """How many tokens to ask for.

    Some providers count all that is asked for against a limit of tokens a minute. Once such a limit has been met,
    requests ask for a few times the longest reply so far, and one that this cuts short is sent again.
    """

    default: int
    _ceiling: int = sys.maxsize
    _per_minute: int | None = None
    _is_rationed: bool = False
    _longest_reply: int = 0

    def of(self, request: Request) -> int:
        limit = min(request.max_tokens or self.default, self._ceiling)
        if self._per_minute:
            # The provider counts the prompt its own way.
            room = self._per_minute * 9 // 10 - size(request.messages, request.tools)
            limit = min(limit, max(room, self._per_minute // 8))
        if self._is_rationed:
            limit = min(limit, max(SHORT_REPLY, 4 * self._longest_reply))
        return limit

    def observe(self, reply_tokens: int) -> None:
        self._longest_reply = max(self._longest_reply, reply_tokens)

    def lower_to(self, ceiling: int) -> None:
        self._ceiling = min(self._ceiling, ceiling)

    def adapt(self, failure: Failure, asked: int) -> None:
        message = failure.message.lower()
        if per_minute := rate_limit_below_request(failure):
            if "output tokens per" in message:
                self.lower_to(per_minute)
            else:
                self._per_minute, self._is_rationed = per_minute, True
        elif failure.status == 429 and "token" in message and not re.search(r"input[ _]tokens?[ _]", message):
            self._is_rationed = True
        # The room that is asked for the reply counts too, and no trimming would make up for too much of it.
        context = re.search(r"maximum context length is (\d+)", message)
        if context and asked > int(context[1]) // 2:
            self.lower_to(int(context[1]) // 4)


@define
class Parameters:
    """The parameters of one model's requests. Those that the user has `given` come before ours."""

    model: str
    given: dict[str, Any]
    limit: ReplyLimit
    stream: bool | None
    _limit_name: str = "max_tokens"
    _refused: set[str] = field(factory=set)

    def of(self, request: Request) -> dict[str, Any]:
        parameters: dict[str, Any] = {"seed": request.seed}
        if not _LOOPS_IF_GREEDY.search(self.model):
            parameters["temperature"] = request.temperature
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            parameters["tools"] = [as_offered(tool, self.model) for tool in request.tools]
        limit = self.reply_tokens(request)
        if self._streams(limit):
            parameters |= {"stream": True, "stream_options": {"include_usage": True}}
        parameters |= self.given
        if "max_completion_tokens" not in self.given:
            parameters.pop("max_tokens", None)
            parameters[self._limit_name] = limit
        return {name: value for name, value in parameters.items() if name not in self._refused}

    def reply_tokens(self, request: Request) -> int:
        return self.given.get("max_completion_tokens") or self.given.get("max_tokens") or self.limit.of(request)

    def adapt(self, failure: Failure, sent: dict[str, Any]) -> None:
        """Learns what it can from the failure of a request with the parameters that were `sent`."""
        asked = sent.get("max_tokens") or sent.get("max_completion_tokens") or 0
        self.limit.adapt(failure, asked)
        if failure.status not in (400, 422) or fault_of(failure) is not Fault.UNKNOWN:
            return
        name = _blamed(failure, sent)
        if name in LIMIT_NAMES and (allowed := _stated_ceiling(failure.message, asked)):
            self.limit.lower_to(allowed)
        elif name == "max_tokens":
            self._limit_name = "max_completion_tokens"  # Reasoning models know it only by this name.
        elif name and name not in self._refused:
            log.warning("%s refuses the parameter %s, so it is left out from now on.", self.model, name)
            self._refused.add(name)

    def _streams(self, limit: int) -> bool:
        """A connection that is silent for minutes is often dropped. A short reply takes less CPU time unstreamed."""
        if "stream" in self._refused:
            return False
        chosen = self.given.get("stream", self.stream)
        return limit > SHORT_REPLY if chosen is None else bool(chosen)


def _blamed(failure: Failure, sent: dict[str, Any]) -> str | None:
    """The parameter that a failure is about, if a request can do without it."""
    optional = [name for name in _OPTIONAL if name in sent]
    if failure.parameter in optional:
        return failure.parameter
    for name in optional:
        # LiteLLM may send the limit under either name.
        spellings = "|".join(LIMIT_NAMES) if name in LIMIT_NAMES else name
        if re.search(rf"\b({spellings})(ing)?\b", failure.message, re.I):
            return name
    return None


def _stated_ceiling(message: str, asked: int) -> int | None:
    """The number in a message such as "max_tokens must be at most 8192"."""
    numbers = [int(digits) for digits in re.findall(r"(?<![\w.-])\d{3,9}(?![\w-])", message)]
    return max((number for number in numbers if 512 <= number < asked), default=None)
