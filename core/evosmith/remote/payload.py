"""What a worker needs of a run: the components that solve a task, and their files. No model, and no answer."""

import io
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import cloudpickle
from attrs import evolve, frozen

from evosmith.config.registry import Registry
from evosmith.config.schema import Config
from evosmith.engine.engine import Engine
from evosmith.spec.errors import ConfigError, EvosmithError
from evosmith.spec.serialise import digest
from evosmith.spec.traits import traits
from evosmith.spec.values import Reply, Request

MOST_FILE_BYTES = 64 * 2**20
_DRIVER_ONLY: dict[str, Any] = {
    **dict.fromkeys(["tasks", "executor", "scheduler", "lineage", "judge", "grader"]),
    **dict.fromkeys(["plugins", "learners", "mutators", "gates"], ()),
}


@frozen
class RemoteModel:
    """Stands for a model, which stays with the driver. `name` is its key in `models`, if it has one."""

    name: str | None
    identity: str
    context_tokens: int
    sees_images: bool
    calls_tools: bool
    prompts: str

    def complete(self, request: Request) -> Reply:
        raise EvosmithError("On a worker, a component reaches the model only through ctx.ask.")


@frozen
class Payload:
    """`files` holds, for each path that the components name, the files that go with it."""

    pickled: bytes
    files: dict[Path, dict[Path, bytes]]
    plugin_files: dict[str, Path]
    versions: dict[str, str]
    sandbox: str

    @classmethod
    def of(cls, engine: Engine, sent: dict[int, object]) -> "Payload":
        """`sent` holds the components that the worker already has, as variants share them. This adds to it."""

        def remote_model(name: str | None) -> RemoteModel:
            model = config.model if name is None else config.models[name]
            identity, its = engine.identities.of(model), traits(model)
            return RemoteModel(name, identity, model.context_tokens, its.sees_images, its.calls_tools, its.prompts)

        config, registry, pickled = engine.config, engine.builder.registry, io.BytesIO()
        hosts = tuple(config.host_sources)
        models: dict[str, Any] = {name: remote_model(name) for name in config.models}
        packer = _Packer(pickled, engine.builder.components, sent)
        try:
            packer.dump(evolve(config, **_DRIVER_ONLY, library=hosts, model=remote_model(None), models=models))
        except (pickle.PicklingError, TypeError) as error:
            raise ConfigError(
                f"executor: a Python object in the config cannot be sent to a worker ({error}). "
                "Make it an attrs class that takes its resources in start()."
            ) from None
        packed = [part for part in engine.builder.components if id(part) in packer.packed]
        packer.dump([(id(part), part, engine.identities.of(part)) for part in packed])
        sent.update((id(part), part) for part in packed)
        files = {path: _files_of(path) for path in {*packer.paths, *registry.files.values()}}
        return cls(pickled.getvalue(), files, registry.files, registry.versions, config.sandbox.description)

    def paths(self, folder: Path) -> dict[Path, Path]:
        """Where each path is on this machine: where it was, if the same is there, or else in `folder`."""
        found = {}
        for path, files in self.files.items():
            if path.exists() and all(file.is_file() and file.read_bytes() == data for file, data in files.items()):
                found[path] = path
            elif not files:
                raise ConfigError(
                    f"executor: a worker has no {path}. A folder, or a file of over {MOST_FILE_BYTES >> 20} MB, "
                    "does not travel. Put it at that path on every node."
                )
            else:
                copies = folder / digest(str(path.parent))
                copies.mkdir(exist_ok=True)
                for file, data in files.items():
                    (copies / file.name).write_bytes(data)
                found[path] = copies / path.name
        return found

    def unpack(
        self, registry: Registry, paths: Mapping[Path, Path], known: Mapping[int, object]
    ) -> tuple[Config, list[tuple[int, object, str]]]:
        """The config, and each new component with its number and identity. `registry` has the plugin files."""
        for name, version in self.versions.items():
            if registry.versions.get(name, version) != version:
                raise ConfigError(
                    f"executor: the plugin {name} has version {version} here, and {registry.versions[name]} "
                    "on a worker. Install the same on every node."
                )
        here = {path: module for module, path in registry.files.items()}
        for module, path in self.plugin_files.items():
            sys.modules[module] = sys.modules[here[paths[path]]]

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, key: str | int) -> object:
                return paths[Path(key)] if isinstance(key, str) else known[key]

        unpacker = Unpacker(io.BytesIO(self.pickled))
        try:
            return unpacker.load(), unpacker.load()
        except ImportError as error:
            raise ConfigError(
                f"executor: a worker cannot import {error.name}. Install it on every node, or list its file in plugins."
            ) from None


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """A component that has started holds sockets and weights, so it travels as its class and its options."""

    def __init__(self, file: io.BytesIO, components: list[object], sent: Mapping[int, object]) -> None:
        super().__init__(file)
        self.paths: set[Path] = set()
        self.packed: set[int] = set()
        self._components, self._sent = set(map(id, components)), sent

    def persistent_id(self, value: object) -> str | int | None:
        if isinstance(value, Path):
            self.paths.add(value.absolute())
            return str(value.absolute())
        return id(value) if id(value) in self._sent else None

    def reducer_override(self, value: object) -> Any:
        if id(value) in self._components:
            self.packed.add(id(value))
            if attrs.has(cls := type(value)):
                return _built, (cls, {f.alias: getattr(value, f.name) for f in attrs.fields(cls) if f.init})
        return super().reducer_override(value)


def _built(cls: type, options: dict[str, object]) -> object:
    return cls(**options)


def _files_of(path: Path) -> dict[Path, bytes]:
    """A Python file may import those beside it."""
    files = [path, *(path.parent.glob("*.py") if path.suffix == ".py" else ())]
    return {file: file.read_bytes() for file in files if file.is_file() and file.stat().st_size <= MOST_FILE_BYTES}
