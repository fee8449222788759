"""The learner and the mutator of docs/tutorial.md, and a judge."""

from evosmith import Offer, hookimpl
from evosmith_tutorial.judge import SameWords
from evosmith_tutorial.learner import ToolAfterFailure
from evosmith_tutorial.mutator import Join


@hookimpl
def evosmith_learners() -> Offer:
    return {"tutorial.tool_after_failure": ToolAfterFailure}


@hookimpl
def evosmith_mutators() -> Offer:
    return {"tutorial.join": Join}


@hookimpl
def evosmith_judges() -> Offer:
    return {"tutorial.same_words": SameWords}
