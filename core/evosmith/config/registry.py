"""Finds plugins, and looks up what they offer by name."""

import inspect
import logging
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import pluggy
from attrs import frozen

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


class Registry:
    """The installed plugins, and `plugins`: modules, objects with hooks, or Python files."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.versions: dict[str, str] = {}
        self.broken: dict[str, str] = {}
        self.files: dict[str, Path] = {}  # By the name of their module.
        self._manager = pluggy.PluginManager("evosmith")
        self._manager.add_hookspecs(hooks)
        version_of = cache(lambda package: package.version if package else "")  # Each reading parses its README too.
        for entry in sorted(entry_points(group="evosmith"), key=lambda entry: entry.name):
            try:
                self._register(entry.load(), entry.name, version_of(entry.dist))
            except Exception as error:  # A broken plugin stops only the runs that name it.
                self.broken[entry.name] = f"{type(error).__name__}: {error}"
        for plugin in plugins:
            if isinstance(plugin, Path):
                self._register(module := _import_file(plugin), plugin.name, digest(plugin.read_bytes()))
                self.files[module.__name__] = plugin.absolute()
            else:
                self._register(plugin, getattr(plugin, "__name__", type(plugin).__name__), "")

        declared = [kind for kinds in self._manager.hook.evosmith_kinds() for kind in kinds]
        for kind in declared:
            self._manager.add_hookspecs(SimpleNamespace(**{kind.hook.__name__: kind.hook}))  # type: ignore[arg-type]
        self.kinds = {kind.protocol: kind for kind in (*hooks.KINDS, *declared)}
        self._hooks = {kind.name: kind.hook.__name__ for kind in self.kinds.values()}
        self._hooks["preset"] = hooks.evosmith_presets.__name__
        self._offers = list(self._collect())

    def __iter__(self) -> Iterator[Offered]:
        return iter(self._offers)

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
        for listener in self._manager.hook.evosmith_event.get_hookimpls():
            try:
                listener.function(*[event][: len(listener.argnames)])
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
                    self.broken[plugin] = f"there is no hook {hook}. {nearest(hook, known)}"
                elif inspect.iscoroutinefunction(impl.function):
                    self.broken[plugin] = f"{hook} is async, but hooks are plain functions."
                elif hook in kinds:
                    try:
                        offers = dict(impl.function())
                    except Exception as error:
                        self.broken[plugin] = f"{hook} raised {type(error).__name__}: {error}"
                    else:
                        yield from (Offered(kinds[hook], n, plugin, v) for n, v in offers.items())


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"evosmith_file_{digest(str(path))}", path)
    if spec is None or spec.loader is None:
        raise ConfigError(f"plugins: {path} is not a Python file. Name a file that ends in .py.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise ConfigError(f"plugins: {path} could not be imported: {type(error).__name__}: {error}") from None
    return module
