"""Finds plugins, and looks up what they offer by name."""

import inspect
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import pluggy
from attrs import frozen

from evosmith.config.plugin_code import BUILT_IN
from evosmith.spec import hooks
from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.events import Event
from evosmith.spec.serialise import digest

log = logging.getLogger("evosmith")


@frozen
class Offered:
    """A component's class, or a preset's path, and the plugin that it comes from."""

    kind: str
    name: str
    plugin: str
    value: Any

    @property
    def is_built_in(self) -> bool:
        """Whether it is a component that comes with Evosmith."""
        return _package_of(self.value) in BUILT_IN


class Registry:
    """The installed plugins, and `plugins`: modules, objects with hooks, or Python files."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.versions: dict[str, str] = {}
        self.broken: dict[str, str] = {}
        self.files: dict[str, Path] = {}  # By the name of their module.
        self._manager = pluggy.PluginManager("evosmith")
        self._manager.add_hookspecs(hooks)
        for entry, version in _installed():
            try:
                self._register(entry.load(), entry.name, version)
            except Exception as error:  # A broken plugin stops only the runs that name it.
                self.broken[entry.name] = f"{type(error).__name__}: {error}"
        for plugin in plugins:
            if isinstance(plugin, Path):
                module = _import_file(plugin)
                self._register(module, plugin.name, digest(plugin.read_bytes()))
                self.files[module.__name__] = plugin.absolute()
            else:
                self._register(plugin, getattr(plugin, "__name__", type(plugin).__name__), "")
        self._ask_plugins()

    def _ask_plugins(self) -> None:
        self.kinds = {kind.protocol: kind for kind in hooks.KINDS}
        for impl in self._manager.hook.evosmith_kinds.get_hookimpls():
            try:
                for kind in impl.function() or ():  # type: ignore[attr-defined]
                    self._manager.add_hookspecs(SimpleNamespace(**{kind.hook.__name__: kind.hook}))  # type: ignore[arg-type]
                    self.kinds[kind.protocol] = kind
            except Exception as error:
                self.broken[impl.plugin_name] = f"evosmith_kinds raised {type(error).__name__}: {error}"
        self._hooks = {kind.name: kind.hook.__name__ for kind in self.kinds.values()}
        self._hooks["preset"] = hooks.evosmith_presets.__name__
        self._offers = list(self._collect())
        self._names = {id(offered.value): offered.name for offered in reversed(self._offers)}
        self.packages = {_package_of(offered.value) for offered in self._offers}  # Those that hold components.

    def __iter__(self) -> Iterator[Offered]:
        return iter(self._offers)

    def offers(self, cls: type) -> bool:
        """Whether some plugin offers this class."""
        return id(cls) in self._names

    def name_of(self, component: object) -> str:
        """Its name in a config, or its class's if no plugin offers it."""
        return self._names.get(id(type(component)), type(component).__qualname__)

    def find(self, kind: str, name: str, where: str) -> Offered:
        """What is offered under `name`. `where` is the config key that asks for it."""
        of_kind = [offered for offered in self if offered.kind == kind]
        found = [offered for offered in of_kind if offered.name == name]
        if len(found) > 1:
            plugins = " and ".join(offered.plugin for offered in found)
            raise ConfigError(f"{where}: the {kind} {name!r} is offered by both {plugins}. Rename or remove one.")
        if not found:
            broken = "".join(f"\nThe plugin {n} is broken: {why}" for n, why in self.broken.items())
            choices = nearest(name, {offered.name for offered in of_kind})
            raise ConfigError(f"{where}: there is no {kind} named {name!r}. {choices}{broken}")
        return found[0]

    def announce(self, event: Event) -> None:
        """Hands an event to every plugin that watches."""
        for listener in self._manager.hook.evosmith_event.get_hookimpls():
            try:
                if listener.argnames:
                    listener.function(event)
                else:
                    listener.function()
            except Exception as error:  # Watching must never change a result.
                log.warning("The plugin %s failed on an event: %r", listener.plugin_name, error)

    def _register(self, plugin: object, name: str, version: str) -> None:
        name = name if name not in self.versions else f"{name} ({len(self.versions)})"
        try:
            self._manager.register(plugin, name)
        except pluggy.PluginValidationError as error:
            self._manager.unregister(name=name)
            raise ConfigError(f"The plugin {name} does not fit its hooks: {error}") from None
        self.versions[name] = version

    def _collect(self) -> Iterator[Offered]:
        known = {*self._hooks.values(), "evosmith_kinds", "evosmith_event"}
        kinds = {hook: kind for kind, hook in self._hooks.items()}
        for hook, caller in vars(self._manager.hook).items():
            for impl in caller.get_hookimpls():
                plugin = impl.plugin_name
                if hook not in known and not impl.optionalhook:
                    self.broken.setdefault(plugin, f"there is no hook {hook}. {nearest(hook, known)}")
                elif inspect.iscoroutinefunction(impl.function):
                    self.broken[plugin] = f"{hook} is async, but hooks are plain functions."
                elif hook in kinds:
                    yield from self._offered_by(impl, kinds[hook])

    def _offered_by(self, impl: pluggy.HookImpl, kind: str) -> list[Offered]:
        try:
            offers = dict(impl.function())  # type: ignore[call-overload]
        except Exception as error:
            self.broken[impl.plugin_name] = f"{self._hooks[kind]} raised {type(error).__name__}: {error}"
            return []
        return [Offered(kind, name, impl.plugin_name, value) for name, value in offers.items()]


class CommandRegistry(Registry):
    """Only the commands. The built-in plugins import a component in the hook that offers it, so this is quick."""

    def _ask_plugins(self) -> None:
        self._hooks = {"command": "evosmith_commands"}
        self._offers = []
        for impl in self._manager.hook.evosmith_commands.get_hookimpls():
            if not inspect.iscoroutinefunction(impl.function):
                self._offers += self._offered_by(impl, "command")


def _installed() -> list[tuple[EntryPoint, str]]:
    """The installed plugins, each with its package's version. They are looked for again once a folder has changed."""
    folders = [os.path.abspath(folder) for folder in sys.path if os.path.exists(folder)]
    return _scan(tuple((folder, os.stat(folder).st_mtime_ns) for folder in folders))


@lru_cache(maxsize=1)
def _scan(state_of_folders: object) -> list[tuple[EntryPoint, str]]:
    entries = sorted(entry_points(group="evosmith"), key=lambda entry: entry.name)
    packages = {entry.dist for entry in entries}
    versions = {package: package.version if package else "" for package in packages}
    return [(entry, versions[entry.dist]) for entry in entries]


def _package_of(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"evosmith_file_{digest(str(path))}", path)
    if spec is None or spec.loader is None:
        raise ConfigError(f"plugins: {path} is not a Python file. Name a file that ends in .py.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        # Cached bytecode would hide an edit that is made within a second, and keeps the file's size.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise ConfigError(f"plugins: {path} could not be imported: {type(error).__name__}: {error}") from None
    return module
