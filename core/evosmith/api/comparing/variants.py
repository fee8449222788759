"""From a config's `variants` and `matrix`, or a preset's ablations, to each variant's overrides."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from evosmith.config.settings import Table
from evosmith.config.setup import Setup
from evosmith.spec.errors import ConfigError

log = logging.getLogger("evosmith")

MOST_VARIANTS = 100
FULL = "full"


def expand(variants: object, matrix: object) -> dict[str, Table]:
    """Every variant, at every point of the matrix."""
    if not isinstance(variants, dict) or not all(isinstance(table, dict) for table in variants.values()):
        raise ConfigError('variants: each is a table with a name, such as [variants.plain] and preset = "baseline".')
    if not isinstance(matrix, dict):
        raise ConfigError('matrix: expected a table of lists, such as preset = ["baseline", "default"].')
    axes = dict(_axes(matrix))
    found: dict[str, Table] = {}
    for (name, table), *values in product(variants.items() or [("", {})], *axes.values()):
        point = dict(zip(axes, values, strict=True))
        label = " ".join(filter(None, [name, *(_label(key, value) for key, value in point.items())]))
        if label in found:
            raise ConfigError(f"matrix: the variant {label!r} occurs twice. List each value once.")
        found[label] = {**table, **point}
        if len(found) > MOST_VARIANTS:
            raise ConfigError(f"matrix: it makes more than {MOST_VARIANTS} variants. Split it into smaller ones.")
    if len(found) < 2:
        raise ConfigError(
            "variants: a comparison needs at least two. Add tables such as [variants.NAME], "
            'or a [matrix] with preset = ["baseline", "default"].'
        )
    return found


def _axes(matrix: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Sequence[Any]]]:
    for key, values in matrix.items():
        if isinstance(values, dict):  # TOML reads an unquoted dotted key as tables.
            yield from _axes(values, f"{prefix}{key}.")
        elif isinstance(values, list | tuple) and values:
            yield prefix + key, values
        else:
            raise ConfigError(f"matrix.{prefix}{key}: expected a list of the values to try, such as [{values!r}].")


def _label(key: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=repr).replace('"', "")
    return text if key == "preset" else f"{key}={text}"


def ablations(build: Callable[[Table], Setup], switches: Sequence[str], each: bool) -> Table:
    """The keys of a comparison of the full method with its ablations. Two named switches are also thrown together.

    With `each`, or where there is no switch, the components of each list are left out in turn.
    """
    full = build({})
    thrown = list(full.config.ablate)
    if each and switches:
        raise ConfigError("Name switches, or leave out each component, but not both.")
    if each or not (switches or full.config.ablations):
        lists = {key: getattr(full.config, key) for key in ("library", "learners", "mutators", "gates")}
        items = [
            (key, n, full.builder.registry.name_of(part))
            for key, parts in lists.items()
            for n, part in enumerate(parts)
        ]
        wanted = {
            f"no {name}": {key: [*full.settings[key][:n], *full.settings[key][n + 1 :]]} for key, n, name in items
        }
    else:
        wanted = {name: {"ablate": [*thrown, name]} for name in switches or full.config.ablations}
    variants: dict[str, Table] = {FULL: {}}
    for name, table in wanted.items():
        try:
            if (build(table).described | {"ablate": thrown}) == full.described:
                raise ConfigError("it changes nothing in this config")
            variants[name] = table
        except ConfigError as error:
            if switches:
                raise ConfigError(f"{name}: {error}") from None
            log.warning("Skipping %s: %s", name, error)
    if len(variants) == 1:
        raise ConfigError(f"The preset {full.config.preset!r} has nothing to leave out. Choose one that learns.")
    if len(set(switches)) != 2:
        return {"variants": variants}
    variants[" ".join(switches)] = {"ablate": [*thrown, *switches]}
    return {"variants": variants, "interaction": list(variants)}
