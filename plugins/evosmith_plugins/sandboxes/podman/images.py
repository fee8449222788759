"""The image that the user named, with the packages that they allow."""

import io
import json
import logging
from collections.abc import Sequence

from evosmith import ConfigError, digest
from evosmith_plugins.sandboxes.podman.service import connect

log = logging.getLogger("evosmith")


def prepare(socket: str, base: str, packages: Sequence[str]) -> str:
    """The image's id. It is pulled, and built, only if Podman does not have it yet."""
    from podman.errors import APIError, BuildError, ImageNotFound

    with connect(socket) as client:
        try:
            if not client.images.exists(base):
                log.info("Pulling the image %s.", base)
                client.images.pull(base)
            image = client.images.get(base)
        except (APIError, ImageNotFound) as error:
            raise ConfigError(
                f"sandbox.image: {base} could not be pulled ({error}). Try `podman pull {base}`."
            ) from None
        if not packages:
            return str(image.id)
        tag = f"localhost/evosmith:{digest(image.id, sorted(packages))}"
        if not client.images.exists(tag):
            log.info("Building an image with %s.", ", ".join(packages))
            pip = ["python3", "-m", "pip", "install", "--no-cache-dir", *packages]
            recipe = f"FROM {image.id}\nUSER 0\nENV PIP_BREAK_SYSTEM_PACKAGES=1\nRUN {json.dumps(pip)}\n"
            try:
                client.images.build(
                    fileobj=io.StringIO(recipe), tag=tag, network_mode="host", forcerm=True, layers=False
                )
            except (APIError, BuildError) as error:
                said = "".join(json.loads(line).get("stream", "") for line in getattr(error, "build_log", ()))
                raise ConfigError(
                    f"sandbox.packages: pip could not install them in {base}. Check the names.\n{said[-800:] or error}"
                ) from None
        return str(client.images.get(tag).id)
