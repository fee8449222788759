"""Values as JSON, and the digests that name them."""

import hashlib
import json
from base64 import b64decode, b64encode
from typing import Any, TypeVar

from cattrs.preconf.json import make_converter

T = TypeVar("T")

_converter = make_converter()
# cattrs would use base 85, which Python takes fifty times as long to write and read.
_converter.register_unstructure_hook(bytes, lambda data: b64encode(data).decode())
_converter.register_structure_hook(bytes, lambda text, _: b64decode(text))


def to_data(value: object) -> Any:
    """A value as plain lists, dicts and scalars."""
    return _converter.unstructure(value)


def to_json(value: object) -> str:
    text = json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":"))
    # Models and programs can emit lone surrogates, which no UTF-8 store accepts.
    return text.encode(errors="replace").decode()


def from_json(text: str, cls: type[T]) -> T:
    return _converter.structure(json.loads(text), cls)


def digest(*parts: object) -> str:
    """A name for the content of `parts`: 96 bits, the same in every process."""
    return hashlib.blake2b(to_json(parts).encode(), digest_size=12).hexdigest()


def _plain(value: object) -> Any:
    data = to_data(value)
    if data is value:
        raise TypeError(f"a {type(value).__name__} cannot be stored: use JSON values or attrs classes")
    return data
