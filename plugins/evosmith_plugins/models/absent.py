"""The model of a run that needs none."""

from typing import ClassVar

from attrs import frozen

from evosmith import ConfigError, Reply, Request


@frozen
class Absent:
    """For a run that only scores an outside agent, which has a model of its own. Asking this one is an error."""

    context_tokens: ClassVar = 100_000

    async def complete(self, request: Request) -> Reply:
        raise ConfigError(
            "model: a part of this run, such as its grader, asks a model, and has none. Pass --model NAME."
        )
