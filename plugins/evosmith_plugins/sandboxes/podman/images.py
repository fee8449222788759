"""The image that the user named, with the packages that they allow, and the images of tasks."""

import io
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from evosmith import ConfigError, Container, Outage, digest
from evosmith_plugins.sandboxes.podman.service import connect

log = logging.getLogger("evosmith")

# Steps are run by a Python in the container.
_GET_PYTHON = "command -v python3 || apk add --no-cache python3 || (apt-get update && apt-get install -y python3)"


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
                said = _log_of(error)
                raise ConfigError(
                    f"sandbox.packages: pip could not install them in {base}. Check the names.\n{said[-800:] or error}"
                ) from None
        return str(client.images.get(tag).id)


def build(socket: str, container: Container) -> str:
    """The id of a task's own image, which is built only if Podman does not have it. Raises `Outage` with the log."""
    from podman.errors import APIError, BuildError

    tag = f"localhost/evosmith-task:{digest(container.context, container.workdir)}"
    with connect(socket) as client, TemporaryDirectory(prefix="evosmith-") as folder:
        if not client.images.exists(tag):
            log.info("Building a task's image.")
            container.context.write(Path(folder))
            recipe = container.context["Dockerfile"].decode(errors="replace") + f"\n\nUSER 0\nRUN {_GET_PYTHON}\n"
            if container.workdir:
                recipe += f"WORKDIR {container.workdir}\n"
            Path(folder, "Dockerfile").write_text(recipe, encoding="utf-8")
            try:
                client.images.build(path=folder, dockerfile="Dockerfile", tag=tag, network_mode="host", forcerm=True)
            except (APIError, BuildError) as error:
                raise Outage(f"the task's image could not be built: {error}\n{_log_of(error)[-1500:]}") from None
        return str(client.images.get(tag).id)


def _log_of(error: Exception) -> str:
    return "".join(json.loads(line).get("stream", "") for line in getattr(error, "build_log", ()))
