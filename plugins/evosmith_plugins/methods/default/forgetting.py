"""Examples from earlier runs give way to newer evidence. Those of this run's own tasks are never dropped."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Example, LearnerContext, Library, Result, together
from evosmith_kit import ExampleMemory, PendingEdits, ask_for, clip, cosine, fence, prompt_limit, render, terms

EXAMPLE_CHARS = 1200
AT_ONCE = 100


@frozen
class Contradicted:
    analysis: str
    numbers: tuple[int, ...]


async def forget_contradicted(ctx: LearnerContext, pending: PendingEdits, prompt: Path) -> None:
    """Where `pending` changes any advice, this adds to it the dropping of the examples that the new advice contradicts.

    The two must be one change: while either is left, the agent may follow it, and the gates would see no gain.
    """
    memory = ExampleMemory.of(pending.head)
    before, after = _advice(pending.base), _advice(pending.head)
    gone, added = [line for line in before if line not in after], [line for line in after if line not in before]
    keys = _from_earlier_runs(ctx, memory)
    if not keys or not (gone or added):
        return
    size = max(min(AT_ONCE, prompt_limit(ctx) // EXAMPLE_CHARS), 1)

    async def ask(start: int) -> list[str]:
        asked = keys[start : start + size]
        examples = [_describe(memory.entries[key].example) for key in asked]
        text = render(prompt, gone=gone, added=added, examples=examples)
        found = await ask_for(ctx.fork("forget", start), Contradicted, text)
        return [key for number, key in enumerate(asked, 1) if number in found.numbers]

    dropped = {key for found in await together(map(ask, range(0, len(keys), size))) for key in found}
    # The agent is held to the memory's labels, so those of the new tasks must join them.
    revised = _without(memory, dropped).reading(ctx)
    why = f"The new rules contradict {len(dropped)} examples from earlier runs."
    if not revised.entries:
        pending.add([pending.head.remove(memory.NAME, why)])
    elif revised != memory:
        pending.add([pending.head.put(revised.asset, why if dropped else "The new tasks have other answers.")])


def without_misleading(ctx: LearnerContext, memory: ExampleMemory, results: Sequence[Result]) -> ExampleMemory:
    """Where tasks that should get B got A, an old example of A goes if the new task most like it has B."""
    confused = {(result.attempt.answer, ctx.reference(result.task)) for result in results if not result.verdict.passed}
    wrong_answers = {given for given, _ in confused}
    suspects = [key for key in _from_earlier_runs(ctx, memory) if memory.entries[key].example.answer in wrong_answers]
    if not suspects:
        return memory
    examples = [memory.entries[task.key].example for task in ctx.train if task.key in memory.entries]
    newer = [(set(terms(example.prompt)), example.answer) for example in examples]
    dropped = set()
    for key in suspects:
        old = memory.entries[key].example
        words = set(terms(old.prompt))
        likeness, answer = max(((cosine(words, other), answer) for other, answer in newer), default=(0.0, ""))
        if likeness > 0 and answer != old.answer and (old.answer, answer) in confused:
            dropped.add(key)
    return _without(memory, dropped)


def _from_earlier_runs(ctx: LearnerContext, memory: ExampleMemory) -> list[str]:
    own = {task.key for task in ctx.train}
    return [key for key in memory.entries if key not in own]


def _without(memory: ExampleMemory, keys: set[str]) -> ExampleMemory:
    return evolve(memory, entries={key: entry for key, entry in memory.entries.items() if key not in keys})


def _advice(library: Library) -> list[str]:
    return [line for asset in library if not asset.code for line in asset.text.splitlines() if line.strip()]


def _describe(example: Example) -> str:
    lines = [fence(clip(example.prompt, EXAMPLE_CHARS))]
    if example.code:
        lines.append(fence(clip(example.code, EXAMPLE_CHARS // 2), "python"))
    return "\n".join([*lines, f"Its answer: {clip(example.answer, EXAMPLE_CHARS // 3)}"])
