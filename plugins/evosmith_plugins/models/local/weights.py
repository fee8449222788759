"""Tells one model's files from another's, without reading gigabytes at every start."""

import hashlib
from contextlib import suppress
from pathlib import Path

from evosmith import digest

_MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")
_LARGE_BYTES = 2**20


def identify_weights(name: str) -> str | None:
    """For a folder, a digest of the model's files. For the hub, the revision whose config has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        files = sorted(path for path in Path(name).iterdir() if path.is_file() and path.suffix in _MODEL_FILES)
        return digest({path.name: _remembered_digest(path) for path in files})
    config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None  # The cache has a folder for each revision.


def _remembered_digest(path: Path) -> str:
    """A large file is read once. Its digest is then kept in Hugging Face's cache until the file changes."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    status = path.stat()
    if status.st_size < _LARGE_BYTES:
        return _sha256(path)
    version = digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = Path(HF_ASSETS_CACHE, "evosmith", version)
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        if known := note.read_text():
            return known
    found = _sha256(path)
    with suppress(OSError):  # With a cache that cannot be written, each start is only slower.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(found)
    return found


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
