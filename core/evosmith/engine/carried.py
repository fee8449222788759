"""The starting library of a run that carries on from an earlier one."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from evosmith.spec.errors import ConfigError, Mistake
from evosmith.spec.library import Asset, Library
from evosmith.spec.serialise import digest, from_json

log = logging.getLogger("evosmith")


def merged(given: Library, carried: Mapping[str, Any]) -> Library:
    """The earlier run's final library, with whatever the user has since changed in the sources.

    `given` is what the sources give now. `carried` holds that library, and the digests of what they gave then.
    """
    assets = {asset.name: asset for asset in from_json(json.dumps(carried["assets"]), list[Asset])}
    then: dict[str, str] = carried["given"]
    for asset in given:
        if digest(asset) == then.get(asset.name):
            continue
        learned = assets.get(asset.name)
        if learned and digest(learned) != then.get(asset.name) and learned.text.strip() != asset.text.strip():
            log.warning("library: your %s has changed, and replaces what the earlier run made of it.", asset.name)
        assets[asset.name] = asset
    for name in then:
        if name in assets and name not in given and not any(name in other.uses for other in assets.values()):
            log.warning("library: no source gives %s any more, so it is left out.", name)
            del assets[name]
    try:
        return Library.of(assets.values())
    except Mistake as mistake:
        raise ConfigError(f"library: the sources do not fit the earlier run's library: {mistake}.") from None
