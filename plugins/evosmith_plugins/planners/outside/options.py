"""The options that `command` and the adapters share."""

from attrs import define, field, validators

from evosmith_plugins.models.providers.billing import Price
from evosmith_plugins.planners.outside.confinement import Confine


@define(kw_only=True)
class ProgramOptions:
    seconds: float = field(default=900.0, validator=validators.gt(0))
    env: dict[str, str] = field(factory=dict)
    pass_env: tuple[str, ...] = ()
    confine: Confine = "auto"
    visible: tuple[str, ...] = ()
    keep_task_skills: bool = False
    price: Price | None = None
