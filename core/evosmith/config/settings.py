"""Gathers a run's settings as plain data: the preset, then the file, then the overrides."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli

from evosmith.config.registry import Registry
from evosmith.spec.bounds import MOST_CONFIG_BYTES, MOST_LEVELS, too_deep
from evosmith.spec.errors import ConfigError, nearest

Table = dict[str, Any]
Source = str | Path | Mapping[str, Any] | None
Tasks = str | Path | Iterable[object]
"""Task files, or rows: dicts, pairs of a question and its answer, or a data frame."""
Logs = str | Path | Iterable[str | Path]

COMPARISON_KEYS = ("variants", "matrix", "interaction", "statistics")

# What a slot holds when neither the preset nor the user names anything.
DEFAULTS: Table = {
    "model": "local",
    "tasks": {"use": "files"},
    "sandbox": "auto",
    "toolkits": ["attachments"],
    "executor": "local",
    "planner": "react",
    "memory": "keyword",
    "selector": "nearest",
    "lineage": "latest",
}


def read(config: Source) -> tuple[Table, list[Path]]:
    """The settings as they were given, and the folders from which their relative paths start."""
    if isinstance(config, str | Path):
        return read_toml(Path(config)), [Path(config).absolute().parent, Path.cwd()]
    return require_shallow(dict(config or {})), [Path.cwd()]


def overrides_from(
    tasks: Tasks,
    preset: str | None,
    model: object,
    rest: Mapping[str, Any] | None,
    logs: Logs = (),
    carry_on: str | None = None,
) -> Table:
    """The arguments that are short for a key, and the rest."""
    if isinstance(tasks, str | Path):
        items: list[object] = [tasks]
    elif hasattr(tasks, "iloc") and hasattr(tasks, "to_dict"):  # A data frame.
        items = list(tasks.to_dict("records"))
    else:
        items = list(tasks)
    named: Table = {"preset": preset, "model": model, "carry_on": carry_on}
    if paths := [logs] if isinstance(logs, str | Path) else list(logs):
        named["logs.files"] = [os.path.abspath(Path(path).expanduser()) for path in paths]
    if not all(isinstance(item, str | Path) for item in items):
        named |= {"tasks.rows": items, "tasks.files": []}
    elif items:
        named |= {"tasks.files": [os.path.abspath(str(file)) for file in items]}
    return {key: value for key, value in named.items() if value is not None} | dict(rest or {})


def read_toml(path: Path) -> Table:
    try:
        if path.stat().st_size > MOST_CONFIG_BYTES:
            raise ConfigError(
                f"{path} is over {MOST_CONFIG_BYTES >> 20} MB. If it is a task file, pass it with --tasks."
            )
        return require_shallow(tomli.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise ConfigError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        hint = "" if path.suffix == ".toml" else " If this is a task file, pass it with --tasks."
        raise ConfigError(f"{path} is not valid TOML: {error}.{hint}") from None


def require_shallow(table: Table) -> Table:
    if too_deep(table):
        raise ConfigError(f"The config nests tables or lists over {MOST_LEVELS} levels deep. Flatten it.")
    return table


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML or else a bare string."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise ConfigError(f"--set {text}: write KEY=VALUE, such as --set planner.max_steps=4.")
    try:
        return key, tomli.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError) as error:
        if value.startswith(("[", "{")) and not value.startswith(("{{", "{%")):  # Those start a template.
            raise ConfigError(
                f"--set {key}: {value:.80} is not TOML ({getattr(error, 'msg', error)}). Quote the strings in it."
            ) from None
        return key, value


def with_preset(given: Table, name: object, registry: Registry) -> Table:
    """`given`, over the preset, over the defaults. A key of `given` may be a dotted path."""
    dotted = {key: value for key, value in given.items() if "." in key}
    plain = {key: value for key, value in given.items() if key not in dotted}
    merged: Table = _merge(_merge(DEFAULTS, _preset(name, registry)), plain)
    return with_overrides(merged | {"preset": name}, dotted)


def with_overrides(settings: Table, overrides: Mapping[str, Any]) -> Table:
    """Keys of `overrides` are dotted paths."""
    for key, value in overrides.items():
        if key.count(".") > MOST_LEVELS:
            raise ConfigError(f"{key:.80}: this key has over {MOST_LEVELS} parts.")
        settings = _assign(settings, key.split("."), value, key)
    return settings


def completed(settings: Table) -> Table:
    """`logs` need not name its loader, and `carry_on` may be a run's number."""
    if isinstance(settings.get("logs"), dict):
        settings = settings | {"logs": {"use": "logs"} | settings["logs"]}
    if type(settings.get("carry_on")) is int:
        settings = settings | {"carry_on": str(settings["carry_on"])}
    return settings


def with_ablations(settings: Table, registry: Registry) -> Table:
    """Throws the switches that `ablate` names. Each is a table of overrides under `ablations`.

    One may remove a component that is already absent, so that it fits more configs than its preset.
    """
    known = {offered.name for offered in registry}
    names, switches = settings.get("ablate", []), settings.get("ablations", {})
    if not (isinstance(names, list | tuple) and isinstance(switches, dict)):
        return settings  # The builder says what is wrong with their types.
    for name in map(str, names):
        if not isinstance(switches.get(name), dict):
            raise ConfigError(f"ablate: this preset has no ablation named {name!r}. {nearest(name, switches)}")
        for key, value in switches[name].items():
            try:
                settings = with_overrides(settings, {key: value})
            except ConfigError as error:
                if not (value is False and key.partition(".")[2] in known):
                    raise ConfigError(f"ablate: {name!r} does not fit this config. {error}") from None
    return settings


def as_table(spec: str, *, model: bool, names: Iterable[str] = ()) -> Table:
    """What a bare string is short for. A model's is a provider's name unless it is in `names`."""
    if not model or spec == "local" or spec in names:
        return {"use": spec}
    if spec.startswith("local/"):
        return {"use": "local", "name": spec.removeprefix("local/")}
    return {"use": "litellm", "name": spec}


def _preset(name: object, registry: Registry) -> Table:
    table = read_toml(registry.find("preset", str(name), "preset").value)
    return _merge(_preset(table["preset"], registry), table) if "preset" in table else table


def _merge(old: Any, new: Any, *, model: bool = False) -> Any:
    """Tables merge, unless they name different components. Anything else replaces."""
    if not isinstance(new, dict):
        return new
    if isinstance(old, str):
        old = as_table(old, model=model)
    if not isinstance(old, dict) or new.get("use", old.get("use")) != old.get("use"):
        return new
    merged = dict(old)
    for key, value in new.items():
        if isinstance(old.get(key), list) and isinstance(value, dict) and "use" not in value:
            merged[key] = _assign(old[key], [], value, key)
        else:
            merged[key] = _merge(old.get(key), value, model=key == "model")
    return merged


def _dotted_keys(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted dotted key as tables. This gives the keys back, down to values and components."""
    for key, value in table.items():
        if isinstance(value, dict) and value and "use" not in value:
            yield from ((f"{key}.{rest}", inner) for rest, inner in _dotted_keys(value))
        else:
            yield key, value


def _assign(node: Any, path: list[str], value: Any, key: str) -> Any:
    is_model = key.split(".")[0] in ("model", "models")
    if not path and isinstance(node, list) and isinstance(value, dict) and "use" not in value:
        for rest, inner in _dotted_keys(value):
            node = _assign(node, rest.split("."), inner, f"{key}.{rest}")
        return node
    if not path:
        return _merge(node, value, model=is_model)
    step = path[0]
    if isinstance(node, list):
        names = [item.get("use") if isinstance(item, dict) else item for item in node]
        # A component's name may itself hold dots: learners.default.tools.samples=4.
        for end in range(len(path), 0, -1):
            if (name := ".".join(path[:end])) in names:
                index = names.index(name)
                if value is False and end == len(path):
                    return [*node[:index], *node[index + 1 :]]
                return [*node[:index], _assign(node[index], path[end:], value, key), *node[index + 1 :]]
        raise ConfigError(f"{key}: that list has no {step!r}. {nearest(step, map(str, names))}")
    if isinstance(node, str):
        node = as_table(node, model=is_model)
    if not isinstance(node, dict | None):
        raise ConfigError(f"{key}: {node!r} has no options, so {step!r} cannot be set on it.")
    node = node or {}
    if step == "use" and node.get("use") != value:
        return {"use": value}
    return node | {step: _assign(node.get(step), path[1:], value, key)}
