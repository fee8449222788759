"""A user's own Python file, imported on the host. It is as trusted as a plugin.

Components that name one file share one module. A component asks for it when it starts and keeps it, so that saving
the file during a run changes nothing. The next run imports it again if it, or a module beside it, has been edited.
"""

import importlib
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from attrs import define, field

from evosmith import ConfigError, digest, nearest


@define
class _Folder:
    """What was imported from one folder: the files that were named, and by name the modules that those imported."""

    named: dict[Path, ModuleType] = field(factory=dict)
    beside: dict[str, ModuleType] = field(factory=dict)
    contents: dict[Path, bytes] = field(factory=dict)

    @property
    def is_edited(self) -> bool:
        return any(not path.is_file() or path.read_bytes() != data for path, data in self.contents.items())

    def unregister(self) -> None:
        for name, module in self.beside.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]


_folders: dict[Path, _Folder] = {}
_added_to_path: set[str] = set()


def module_at(path: Path) -> ModuleType:
    if not path.is_file():
        raise ConfigError(f"{path} is not a file. Name a Python file.")
    path = path.absolute()
    if path.parent in _folders and _folders[path.parent].is_edited:
        forget(path)
    folder = _folders.setdefault(path.parent, _Folder())
    _give_priority(path.parent)
    if path not in folder.named:
        folder.named[path] = _import(path, folder)
    return folder.named[path]


def defined_in(path: Path, name: str) -> Any:
    """The function or class `name` of a file."""
    module = module_at(path)
    found = getattr(module, name, None)
    if not callable(found):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise ConfigError(f"{path} defines no {name}. {nearest(name, own)}")
    return found


def forget(path: Path) -> None:
    """Makes the next use of a file, or of one beside it, import it again, with none of its present state."""
    if folder := _folders.pop(path.absolute().parent, None):
        folder.unregister()


def _give_priority(place: Path) -> None:
    """A file may import those beside it, as a script can, even if another user folder has files of the same names."""
    for other, folder in _folders.items():
        if other != place and any(_holds(place, name) for name in folder.beside):
            folder.unregister()
    for name, module in _folders[place].beside.items():
        sys.modules.setdefault(name, module)
    if str(place) not in sys.path:
        _added_to_path.add(str(place))
        sys.path.append(str(place))
    # Installed packages still come first, and the other user folders last.
    others = [entry for entry in sys.path if entry in _added_to_path and entry != str(place)]
    sys.path[:] = [entry for entry in sys.path if entry not in others] + others


def _holds(place: Path, module: str) -> bool:
    top = module.partition(".")[0]
    return (place / f"{top}.py").is_file() or (place / top).is_dir()


def _import(path: Path, folder: _Folder) -> ModuleType:
    source = path.read_bytes()
    loader = SourceFileLoader(f"evosmith_user_{digest(str(path), source)}", str(path))
    spec = spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = module_from_spec(spec)
    before = set(sys.modules)
    importlib.invalidate_caches()
    # Python takes cached bytecode for current if a file was edited within a second, and keeps its length.
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(loader.source_to_code(source, str(path)), vars(module))
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{path} could not be imported: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = writes_no_bytecode
        _note_imports(set(sys.modules) - before, path.parent, folder)
    folder.contents[path] = source
    return module


def _note_imports(names: set[str], place: Path, folder: _Folder) -> None:
    for name in names:
        file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
        top = name.partition(".")[0]
        if file == place / f"{top}.py" or (file.suffix == ".py" and file.is_relative_to(place / top)):
            folder.beside[name] = sys.modules[name]
            folder.contents[file] = file.read_bytes()
