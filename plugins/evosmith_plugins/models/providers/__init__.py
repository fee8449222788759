"""What models, embedders and searchers share to reach a provider."""

from evosmith_plugins.models.providers.client import (
    connection,
    failure_of,
    given_key,
    import_litellm,
    listed,
    require_url,
    server_in_environment,
    without_key,
)
from evosmith_plugins.models.providers.failure import Failure, read_failure
from evosmith_plugins.models.providers.faults import Fault, Transient, error_for, fault_of
from evosmith_plugins.models.providers.retirement import retirement_warning
from evosmith_plugins.models.providers.retries import BACKOFF, RETRIES, Retrier

__all__ = [
    "BACKOFF",
    "RETRIES",
    "Failure",
    "Fault",
    "Retrier",
    "Transient",
    "connection",
    "error_for",
    "failure_of",
    "fault_of",
    "given_key",
    "import_litellm",
    "listed",
    "read_failure",
    "require_url",
    "retirement_warning",
    "server_in_environment",
    "without_key",
]
