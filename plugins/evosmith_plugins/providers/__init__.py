"""Reaching providers through LiteLLM, for models and embedders alike."""

from evosmith_plugins.providers.client import connection, import_litellm, refusal, without_key
from evosmith_plugins.providers.faults import Transient
from evosmith_plugins.providers.retries import BACKOFF, RETRIES, Retrier
from evosmith_plugins.providers.transport import bounded_session

__all__ = [
    "BACKOFF",
    "RETRIES",
    "Retrier",
    "Transient",
    "bounded_session",
    "connection",
    "import_litellm",
    "refusal",
    "without_key",
]
