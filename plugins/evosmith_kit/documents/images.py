"""A task's images, and the form in which providers take them."""

import base64
import io
from functools import lru_cache

from evosmith import Task
from evosmith_kit.documents.reading import suffix_of

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
LONGEST_SIDE = 1568
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_MOST_PNG_BYTES = 2**20


def images_of(task: Task) -> dict[str, bytes]:
    return {name: task.files[name] for name in task.files if suffix_of(name) in IMAGES}


@lru_cache(maxsize=64)  # Every step of a conversation sends its images again.
def data_url(data: bytes) -> str | None:
    """The image upright, and as a PNG or JPEG of a size that providers accept. None if it is damaged.

    A provider answers any other image with an error that would end the whole run.
    """
    from PIL import Image, ImageOps

    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data), formats=_FORMATS)).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    for form in ("png", "jpeg"):  # PNG keeps small print sharp, but makes a photograph too large.
        flat.save(encoded := io.BytesIO(), form, quality=90)
        if encoded.tell() <= _MOST_PNG_BYTES:
            break
    return f"data:image/{form};base64,{base64.b64encode(encoded.getvalue()).decode()}"
