"""A user's own Python file, imported on the host. It is as trusted as a plugin."""

import sys
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from evosmith import ConfigError, digest, nearest


def module_at(path: Path) -> ModuleType:
    if not path.is_file():
        raise ConfigError(f"{path} is a folder. Name a Python file.")
    return _import(path.absolute(), digest(str(path.absolute()), path.read_bytes()))


def defined_in(path: Path, name: str) -> Any:
    module = module_at(path)
    if not callable(found := getattr(module, name, None)):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise ConfigError(f"{path} defines no {name}. {nearest(name, own)}")
    return found


@cache
def _import(path: Path, version: str) -> ModuleType:
    loader = SourceFileLoader(f"evosmith_user_{version}", str(path))
    spec = spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # It may import the files beside it, as a script can.
    try:
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    except Exception as error:
        raise ConfigError(f"{path} could not be imported: {type(error).__name__}: {error}") from None
    return module
