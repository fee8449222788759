"""For a component's `check(config, dataset)`: refuses a config in which it could do nothing, before any call."""

from evosmith import Config, ConfigError, Dataset, traits


def require_code(config: Config, learner: str) -> None:
    """Raises `ConfigError` if the planner runs no code, and every learner has `needs_code`.

    One such learner may sit idle beside others, but a run in which all are idle is a waste.
    """
    if not traits(config.planner).runs_code and all(traits(each).needs_code for each in config.learners):
        raise ConfigError(
            f"learners: {learner} learns from the agent's code, and this planner runs none. "
            'Choose a planner such as "react", or a learner such as "lessons".'
        )


def require_mutators(config: Config, learner: str) -> None:
    """Raises `ConfigError` if the config lists no mutator for `learner` to offer."""
    if not config.mutators:
        raise ConfigError(
            f"mutators: the learner {learner} works only through mutators, and there are none. "
            'Add some, as in mutators = ["create"], or remove the learner.'
        )


def require_validation(config: Config, dataset: Dataset, because: str) -> None:
    """Raises `ConfigError` if the run learns, and has no validation task. `because` says what needs them."""
    if config.learners and not dataset.validation:
        raise ConfigError(
            f"tasks.split: the validation split is empty, and {because}. "
            "Add tasks, or give it a share, as in split = { train = 0.4, validation = 0.2, test = 0.4 }."
        )
