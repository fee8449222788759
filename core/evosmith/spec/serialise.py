"""Values as JSON, and the digests that name them."""

import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import attrs
from cattrs.gen import make_dict_unstructure_fn, override
from cattrs.preconf.json import make_converter

from evosmith.spec.files import File
from evosmith.spec.folders import Folder

T = TypeVar("T")

# Digests take a small folder by its content, as they did in store format 1, so such tasks keep their keys and splits.
SMALL_FOLDER_FILES = 64
SMALL_FOLDER_BYTES = 2**20


class Keeper(Protocol):
    """Holds the content of files, for JSON that has only their digests."""

    def add(self, file: File) -> None: ...

    def find(self, file: File) -> File: ...


_keeper: ContextVar[Keeper | None] = ContextVar("keeper", default=None)

# The fields that each stored value had in store format 1. This table never changes. Any other field of these
# classes is left out of JSON and digests while it has its default, so adding one changes no stored key.
_FIRST_FIELDS = {
    "Asset": "kind name description text code examples cue tests uses pinned data",
    "Attempt": "task answer seed sample steps shown called drafts files error fault host_calls",
    "Bundle": "edits rationale tasks attempts merges",
    "Decision": "accepted reason gate",
    "Edit": "name asset replaces why",
    "Example": "prompt code answer",
    "HostCall": "name args kwargs result",
    "Limits": "seconds memory_mb disk_mb processes output_chars kept_file_bytes",
    "Message": "role content images",
    "Observation": "output error files ended answer called host_calls",
    "Outcome": "task category score attempt shown called",
    "Proposal": "bundle parent decisions library",
    "Reply": "text finish usage thinking",
    "Request": "messages temperature max_tokens seed schema enough",
    "Result": "task attempt verdict",
    "Round": "number library outcomes proposals measures",
    "Step": "kind input output error role usage abandoned",
    "Task": "id prompt files category metadata",
    "Usage": "calls input_tokens output_tokens usd",
    "Verdict": "score critique",
}


def _is_stored_value(cls: type) -> bool:
    return attrs.has(cls) and cls.__module__.startswith("evosmith.spec.") and cls.__name__ in _FIRST_FIELDS


def _without_later_defaults(cls: type) -> Callable[[Any], dict[str, Any]]:
    first = _FIRST_FIELDS[cls.__name__].split()
    later: dict[str, Any] = {f.name: override(omit_if_default=True) for f in attrs.fields(cls) if f.name not in first}
    return make_dict_unstructure_fn(cls, _stored_form, **later)


def _folder_data(folder: Folder) -> dict[str, Any]:
    keeper = _keeper.get()
    is_small = len(folder.entries) <= SMALL_FOLDER_FILES and folder.size <= SMALL_FOLDER_BYTES
    data: dict[str, Any] = {}
    for name, file in folder.entries.items():
        is_plain = (file.kind, file.mode, file.owner) == ("file", 0o644, None)
        if is_plain and (file._is_inline or (is_small and keeper is None)):
            data[name] = b64encode(file.read()).decode()
            continue
        data[name] = {"kind": file.kind, "mode": file.mode}
        if file.kind == "file":
            data[name] |= {"blob": file.sha256, "size": file.size}
            if keeper is not None:
                keeper.add(file)
        if file.target:
            data[name]["target"] = file.target
        if file.owner:
            data[name]["owner"] = list(file.owner)
    return data


def _file_from(data: str | dict[str, Any]) -> File:
    if isinstance(data, str):
        return attrs.evolve(File.of(b64decode(data)), is_inline=True)
    owner = tuple(data["owner"]) if "owner" in data else None
    file = File(data["kind"], data["mode"], data.get("size", 0), data.get("blob", ""), data.get("target", ""), owner)
    keeper = _keeper.get()
    return keeper.find(file) if keeper is not None and file.kind == "file" else file


_full_form = make_converter()
_full_form.register_unstructure_hook(Folder, _folder_data)
_full_form.register_structure_hook(Folder, lambda data, _: Folder({name: _file_from(data[name]) for name in data}))
# cattrs would use base 85, which Python takes fifty times as long to write and read.
_full_form.register_unstructure_hook(bytes, lambda data: b64encode(data).decode())
_full_form.register_structure_hook(bytes, lambda text, _: b64decode(text))
_stored_form = _full_form.copy()
_stored_form.register_unstructure_hook_factory(_is_stored_value, _without_later_defaults)


def to_data(value: object) -> Any:
    """A value as plain lists, dicts and scalars."""
    return _full_form.unstructure(value)


def to_json(value: object, keeper: Keeper | None = None) -> str:
    """With a `keeper`, files are added to it, and are written as their digests."""
    token = _keeper.set(keeper)
    try:
        text = json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":"))
    finally:
        _keeper.reset(token)
    # Models and programs can emit lone surrogates, which no UTF-8 store accepts.
    return text.encode(errors="replace").decode()


def from_json(text: str, cls: type[T], keeper: Keeper | None = None) -> T:
    token = _keeper.set(keeper)
    try:
        return _full_form.structure(json.loads(text), cls)
    finally:
        _keeper.reset(token)


def digest(*parts: object) -> str:
    """A name for the content of `parts`: 96 bits, the same in every process."""
    return hashlib.blake2b(to_json(parts).encode(), digest_size=12).hexdigest()


def _plain(value: object) -> Any:
    data = _stored_form.unstructure(value)
    if data is value:
        raise TypeError(f"a {type(value).__name__} cannot be stored: use JSON values or attrs classes")
    return data
