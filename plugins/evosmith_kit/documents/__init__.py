"""Files as a model can take them: documents as Markdown, and images in a provider's form."""

from evosmith_kit.documents.images import data_url, images_of
from evosmith_kit.documents.reading import (
    DOCUMENTS,
    TABLES,
    Unreadable,
    read_document,
    read_once,
    suffix_of,
    to_markdown,
)

__all__ = [
    "DOCUMENTS",
    "TABLES",
    "Unreadable",
    "data_url",
    "images_of",
    "read_document",
    "read_once",
    "suffix_of",
    "to_markdown",
]
