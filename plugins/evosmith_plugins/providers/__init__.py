"""Reaching providers through LiteLLM, for models and embedders alike."""

from evosmith_plugins.providers.client import connection, import_litellm, refusal
from evosmith_plugins.providers.faults import Transient, with_retries

__all__ = ["Transient", "connection", "import_litellm", "refusal", "with_retries"]
