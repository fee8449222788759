from attrs import frozen

from evosmith import Dataset, Offer, Task, hookimpl


@frozen
class Squares:
    """Generated tasks."""

    each: int = 10

    def load(self) -> Dataset:
        tasks = tuple(Task(str(n), f"What is {n} squared?") for n in range(3 * self.each))
        return Dataset(tasks[::3], tasks[1::3], tasks[2::3], {task.key: str(int(task.id) ** 2) for task in tasks})


@hookimpl
def evosmith_loaders() -> Offer:
    return {"example": Squares}
