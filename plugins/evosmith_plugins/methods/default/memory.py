"""What the two learners that fill the memory of examples share."""

from collections.abc import Sequence

from evosmith import Bundle, LearnerContext, Library, Result, Task
from evosmith_kit import ExampleMemory, apply_bundles


def with_memory(library: Library, memory: ExampleMemory) -> Library:
    return apply_bundles(library, [Bundle((library.put(memory.asset),), "")])


def memory_bundle(ctx: LearnerContext, memory: ExampleMemory, why: str, sources: Sequence[Result]) -> Bundle:
    attempts = tuple(result.attempt.id for result in sources)
    return Bundle((ctx.library.put(memory.asset),), why, tuple(memory.entries), attempts)


async def is_recalled_on(ctx: LearnerContext, library: Library, task: Task) -> bool:
    """Whether the library's memory has something for this task."""
    shown = await ctx.fork("recall", library=library).select(task.query)
    return any(asset.name == ExampleMemory.NAME for asset in shown)
