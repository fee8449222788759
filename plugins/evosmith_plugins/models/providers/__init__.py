"""Reaching providers, for models and embedders alike."""

from evosmith_plugins.models.providers.client import (
    connection,
    given_key,
    import_litellm,
    refusal,
    require_url,
    retry_after,
    without_key,
)
from evosmith_plugins.models.providers.faults import Transient, classify
from evosmith_plugins.models.providers.retries import BACKOFF, RETRIES, Retrier
from evosmith_plugins.models.providers.transport import bounded_session

__all__ = [
    "BACKOFF",
    "RETRIES",
    "Retrier",
    "Transient",
    "bounded_session",
    "classify",
    "connection",
    "given_key",
    "import_litellm",
    "refusal",
    "require_url",
    "retry_after",
    "without_key",
]
