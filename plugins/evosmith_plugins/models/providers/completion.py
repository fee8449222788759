"""Reads a reply in OpenAI's chat format, whether it comes whole or as a stream of events."""

import json
from collections.abc import Callable
from typing import Any, Literal

from attrs import define, field

from evosmith_plugins.models.providers.failure import Failure, read_failure
from evosmith_plugins.models.providers.tool_calls import Calls, Echo
from evosmith_plugins.models.providers.transport import MOST_BYTES

_CUT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("content_filter", "content_filtered", "refusal", "sensitive", "safety", "recitation", "prohibited_content")
BROKEN = ("error", "insufficient_system_resource", "network_error", "abort", "aborted")


@define
class Completion:
    """What has arrived of a reply. `on_progress` is called whenever the model has said more.

    `listed_usd` is the cost by LiteLLM's list of prices, where that is known.
    """

    on_progress: Callable[[], None] = lambda: None
    text: list[str] = field(factory=list)
    thinking: list[str] = field(factory=list)
    is_refusal: bool = False
    finish_reason: str | None = None
    usage: dict[str, Any] = field(factory=dict)
    listed_usd: float | None = None
    failure: Failure | None = None
    calls: Calls = field(factory=Calls)
    echo: Echo = field(factory=Echo)
    _size: int = 0

    @property
    def written(self) -> str:
        """All that the model is known to have written."""
        return "".join([*self.thinking, *self.text, self.calls.written])

    @property
    def finish(self) -> Literal["stop", "length", "refused"]:
        if self.is_refusal or self.finish_reason in _REFUSED:
            return "refused"
        return "length" if self.finish_reason in _CUT else "stop"

    def add(self, data: Any) -> None:
        """Takes in a whole reply, or one event of a stream."""
        try:
            self._add(data)
        except (LookupError, TypeError, AttributeError):
            self.fail(f"it sent a broken reply: {data!r:.300}")

    def fail(self, message: str) -> None:
        self.failure = self.failure or Failure(message, is_billed=True)

    def require_whole(self) -> None:
        """Raises `Failure` unless the model came to the end of its reply."""
        if self.finish_reason is None:
            self.fail("its reply held no choices, or broke off")
        elif self.finish_reason in BROKEN:
            self.fail(f"it gave up on its reply, with the finish reason {self.finish_reason}")
        if self.failure:
            raise self.failure

    def _add(self, data: Any) -> None:
        self.usage = dict(data.get("usage") or (data.get("x_groq") or {}).get("usage") or self.usage)
        choice = (data.get("choices") or [{}])[0]
        if error := data.get("error") or choice.get("error"):
            self.failure = self.failure or read_failure(200, {"error": error})
        said = choice.get("delta") or choice.get("message") or {}
        is_fragment = bool(choice.get("delta"))
        self.echo.add(said, is_fragment)
        for call in said.get("tool_calls") or ():
            self._count(self.calls.add(call, is_fragment))
        said = (said.get("provider_specific_fields") or {}) | {name: value for name, value in said.items() if value}
        self._append(self.thinking, said.get("reasoning_content") or said.get("reasoning"))
        self._append(self.text, said.get("content"))
        self.is_refusal = self.is_refusal or bool(said.get("refusal"))
        # LiteLLM turns a reason that OpenAI lacks into "stop", and keeps the provider's own beside it.
        native = str((choice.get("provider_specific_fields") or {}).get("native_finish_reason")).lower()
        if native in BROKEN:
            self.finish_reason = native
        elif choice.get("finish_reason"):
            self.finish_reason = choice["finish_reason"].lower()
        elif choice.get("message"):
            self.finish_reason = self.finish_reason or "stop"

    def _append(self, parts: list[str], content: Any) -> None:
        if isinstance(content, list):  # Mistral sends typed parts.
            for part in content:
                self._append(self.thinking, part.get("thinking"))
                self._append(parts, part.get("text"))
        elif content:
            self._count(content)
            parts.append(content)

    def _count(self, text: str) -> None:
        self._size += len(text.encode(errors="replace"))
        if self._size > MOST_BYTES:
            self.fail(f"its reply is over {MOST_BYTES >> 20} MB")
        if text:
            self.on_progress()


@define
class BodyReader:
    """Fills in a `Completion` from the bytes of an HTTP body: JSON, or server-sent events that each hold JSON.

    It goes by the bytes, since a server may answer a request for a stream with a whole reply.
    """

    completion: Completion
    is_stream: bool | None = None
    is_done: bool = False
    _unread: bytearray = field(factory=bytearray)
    _event: list[bytes] = field(factory=list)

    def feed(self, data: bytes) -> None:
        self._unread += data
        if self.is_stream is None and data.strip():
            self.is_stream = not data.lstrip().startswith((b"{", b"[", b"<"))
        if self.is_stream and b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._read_line(bytes(line))

    def close(self) -> None:
        if self.is_stream:
            self._read_line(bytes(self._unread))
            self._read_line(b"")
        else:
            self._read_json(bytes(self._unread))

    def _read_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._event.append(line.removeprefix(b"data:").strip())
        elif not line.strip():
            event, self._event = b"\n".join(self._event), []
            if event == b"[DONE]":
                self.is_done = True
                if self.completion.text or self.completion.calls.written:
                    self.completion.finish_reason = self.completion.finish_reason or "stop"
            elif event:
                self._read_json(event)

    def _read_json(self, data: bytes) -> None:
        text = data.decode(errors="replace")
        try:
            self.completion.add(json.loads(text))
        except (ValueError, RecursionError):
            self.completion.fail(f"it sent a broken reply: {text!r:.300}")
