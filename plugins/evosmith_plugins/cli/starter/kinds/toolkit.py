from attrs import frozen

from evosmith import AgentContext, HostFunctions, Offer, Task, hookimpl


@frozen
class Units:
    """A conversion that runs on the host."""

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions:
        def kilometres(miles: float) -> float:
            """Miles as kilometres."""
            return miles * 1.609344

        return {"kilometres": kilometres}


@hookimpl
def evosmith_toolkits() -> Offer:
    return {"example": Units}
