"""Scoring what the agent did, not what it said."""

from typing import Any, ClassVar

from attrs import evolve, frozen

from evosmith import Attempt, Config, ConfigError, Dataset, HostCall, LearnerContext, Task, Verdict, settle
from evosmith_kit import Environment
from evosmith_kit.environments import close, verdict_on


@frozen
class EndState:
    """Makes the attempt's calls again in a new world of the configured environment, and takes its `score()`.

    That is a bool, a score in [0, 1], or a score and a critique. A world that answers differently the second
    time leaves the attempt unscored.
    """

    needs_answer: ClassVar = False
    references_are_answers: ClassVar = False
    scores_the_world: ClassVar = True  # So `default` learns from episodes, and takes references for demonstrations.

    def check(self, config: Config, dataset: Dataset) -> None:
        if sum(isinstance(toolkit, Environment) for toolkit in config.toolkits) != 1:
            raise ConfigError(
                'end_state: it needs one environment: toolkits = [{ use = "environment", file = "..." }].'
            )

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        (environment,) = (toolkit for toolkit in ctx.config.toolkits if isinstance(toolkit, Environment))
        actions = environment.functions(ctx, task)
        world = environment.open(task)
        try:
            for call in attempt.host_calls:
                if call.name in actions and await _replay(world, call) != call:
                    cause = f"{call.name}() gave another result when it was called again. Seed the environment"
                    return Verdict.unscored(f"{cause} from its task.")
            return await verdict_on(world)
        except Exception as error:
            return Verdict.unscored(f"the environment's score() failed: {type(error).__name__}: {error}")
        finally:
            close(world)


async def _replay(world: Any, call: HostCall) -> HostCall:
    try:
        return call.returning(await settle(getattr(world, call.name)(*call.args, **call.kwargs)))
    except Exception:
        return evolve(call, result=None)
