"""Properties of the three readers of untrusted text. `make fuzz` gives them many more examples."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from attrs import define, frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError, Limits, Mistake, Reply, digest
from evosmith.config.schema import Config
from evosmith.config.setup import Setup, new_builder
from evosmith_kit import ask_for, find_code, stated_answer
from evosmith_plugins.sandboxes.boundary import is_inside
from evosmith_plugins.sandboxes.session import GuestSession

any_text = st.text(st.characters(), max_size=20)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | any_text


def trees(leaves, keys):
    return st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4))


PIECES = ["```", "```python\n", "~~~", "\n", "<think>", "</think>", "<code>", "</code>", "print(1)", "def f(:", ">>> "]
PIECES += ["{", "}", "[", "]", '"', "'", '"name"', '"count"', ":", ",", "1e999", "\\", "\0", "Answer: ", "    ", "//"]
replies = st.builds(
    Reply,
    st.lists(st.sampled_from(PIECES) | any_text, max_size=30).map("".join),
    st.sampled_from(["stop", "length"]),
)


@frozen
class Wanted:
    name: str
    count: int


@frozen
class Saying:
    reply: Reply

    async def ask(self, *_, **__):
        return self.reply


@given(replies)
def test_any_reply_gives_code_a_value_or_a_mistake(reply):
    reply = reply.with_thinking_apart()
    assert isinstance(find_code(reply), str | None)
    assert isinstance(stated_answer(reply.text), str | None)
    with suppress(Mistake):
        value = asyncio.run(ask_for(Saying(reply), Wanted, "?"))
        assert (type(value.name), type(value.count)) == (str, int)


@given(st.lists(any_text, min_size=1, max_size=4), st.text("abc .,\n", max_size=30), st.sampled_from(["```", "~~~~"]))
def test_code_in_a_fence_comes_back_whatever_its_strings_hold(strings, prose, fence):
    code = "\n".join(f"x = {text!a}" for text in [*strings, "``` y"])
    assert find_code(Reply(f"{prose}\n{fence}python\n{code}\n{fence}\n{prose}")) == code


OFFERED = list(evosmith.Registry())
OPTIONS = {
    field.alias for cls in (Config, *(o.value for o in OFFERED)) for field in getattr(cls, "__attrs_attrs__", ())
}
names = st.sampled_from(sorted({offered.name for offered in OFFERED} | {"none", "", "."}))
top_keys = st.sampled_from([field.alias for field in Config.__attrs_attrs__])
keys = st.just("use") | top_keys | st.sampled_from(sorted(OPTIONS))
values = trees(names | scalars, keys)
paths = st.builds(lambda top, rest: ".".join([top, *rest]), top_keys, st.lists(keys | names, max_size=2))


@given(st.dictionaries(top_keys, values, max_size=2), st.dictionaries(paths, values, max_size=2))
def test_any_settings_give_a_config_or_a_config_error(table, overrides):
    with suppress(ConfigError):
        builder = new_builder(overrides.get("plugins", table.get("plugins")), [Path.cwd()], ())
        assert Setup.of(table, overrides, builder).described["preset"]


TOML = [
    "[",
    "]",
    "{",
    "}",
    "=",
    '"',
    "\n",
    ".",
    ",",
    "1",
    "true",
    "2020-01-01",
    "tasks",
    "model",
    "use",
    "variants",
    "\0",
]


@given(st.lists(st.sampled_from(TOML) | any_text, max_size=20).map("".join) | st.binary(max_size=40))
def test_any_config_file_or_assignment_is_read_or_refused(content):
    Path("any.toml").write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
    with suppress(ConfigError):
        evosmith.parse_assignment(f"key={content}")
    with suppress(ConfigError):
        assert evosmith.load_tasks("any.toml")


@define
class Forger:
    """A guest that sends any lines at all, and even knows its nonce."""

    lines: list
    nonce: str = ""
    closed: bool = False

    async def exchange(self, line):
        self.nonce = json.loads(line).get("nonce", self.nonce)
        if not self.lines:
            raise EOFError
        line = self.lines.pop()
        return line if isinstance(line, bytes) else json.dumps(line).replace("NONCE", self.nonce).encode()

    async def find_pid(self):
        return None

    async def close(self):
        self.closed = True
        return ""


anything = trees(scalars, any_text)
file_names = st.sampled_from(["a", "../a", "/a", "a/../../b", "", ".", "a\0"]) | any_text
pieces = st.tuples(
    file_names,
    st.sampled_from(["file", "link", "folder", "deleted", "pipe"]),
    st.just(0o644) | anything,
    file_names,
    st.none() | anything,
    st.sampled_from(["aGk=", "A" * 2**21]) | anything,
    st.booleans(),
)
messages = (
    st.fixed_dictionaries(
        {
            "nonce": st.just("NONCE"),
            "output": anything | st.just("x" * 500),
            "error": anything,
            "files": st.lists(pieces | anything, max_size=3) | anything,
            "more": st.booleans(),
        }
    )
    | st.fixed_dictionaries({"call": st.just("echo") | anything, "args": anything, "kwargs": st.just({}) | anything})
    | anything
    | st.binary()
)


@given(st.lists(messages, max_size=4))
def test_any_messages_from_a_guest_give_a_bounded_observation(lines):
    link, limits = Forger(lines), Limits(output_chars=100, disk_mb=1)
    seen = asyncio.run(GuestSession(link, limits, {"echo": lambda *args, **kwargs: [args, kwargs]}).run("pass"))
    assert max(len(seen.output), len(seen.error or "")) <= 500
    assert (seen.files.size <= 2**20, seen.files.links_out()) == (True, [])
    assert all(map(is_inside, seen.files.entries))
    assert (seen.ended, bool(digest(seen))) == (link.closed, True)
