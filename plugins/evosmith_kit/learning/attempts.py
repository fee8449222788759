"""An attempt as a learner reads it: a short description for a prompt, and the program that worked."""

from collections.abc import Callable, Iterator

from evosmith import Attempt, LearnerContext, Result, Step, Task
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.learning.outages import score_with_retries
from evosmith_kit.programs import states_its_answer, with_final_answer

MOST_STEPS = 3
MOST_PROGRAMS = 8


def describe_result(result: Result, chars: int, expected: str | None = None) -> str:
    """The task, the work and the verdict, in about `chars` characters. A failure also shows the `expected` answer."""
    outcome, critique_chars = "It failed.", chars // 8
    if result.verdict.passed:
        outcome = "It succeeded."
    elif result.verdict.score:  # The critique is all that tells which part was wrong.
        outcome, critique_chars = f"It was partly right, and scored {result.verdict.score:.0%}.", chars // 4
    lines = [
        describe_attempt(result.task, result.attempt, chars * 3 // 4),
        f"{outcome} {clip(result.verdict.critique, critique_chars)}",
    ]
    if expected and not result.verdict.passed:
        lines.append(f"The right answer: {clip(expected, chars // 8)}")
    return "\n".join(line.strip() for line in lines)


def describe_attempt(task: Task, attempt: Attempt, chars: int) -> str:
    """The task, the last step and the last errors, and the answer, in about `chars` characters."""
    lines = [f"Task: {clip(task.transcript, chars // 3)}"]
    replies = [step.output for step in attempt.steps if step.kind == "model" and not step.abandoned]
    if steps := _key_steps(attempt):
        lines += [f"The agent ran:\n{_describe_step(step, chars // 2 // len(steps))}" for step in steps]
        last = attempt.steps[-1]
        if last.kind == "model" and not last.usage.calls and last.output != attempt.answer:
            lines.append(f"Its log: {clip(last.output, chars // 4)}")  # An outside agent's own account.
    elif replies:
        lines.append(f"The agent wrote: {clip(replies[-1], chars // 2)}")
    if attempt.answer is None:
        lines.append("It gave no answer.")
    else:
        lines.append(f"Its answer: {clip(attempt.answer, chars // 8)}")
    return "\n".join(lines)


def _key_steps(attempt: Attempt) -> list[Step]:
    """The code steps worth showing, in order: the last, then the latest that failed, then the latest others."""
    steps = list({step.input: step for step in attempt.runs}.values())
    latest_first = steps[::-1]
    failures_first = sorted(latest_first[1:], key=lambda step: not step.error)
    chosen = (latest_first[:1] + failures_first)[:MOST_STEPS]
    return [step for step in steps if step in chosen]


def _describe_step(step: Step, chars: int) -> str:
    code = f"```python\n{clip(step.input, chars * 2 // 3)}\n```"
    if step.error:
        outcome = f"Error: {step.error}"
    elif step.output.strip():
        outcome = f"Output: {step.output.strip()}"
    else:
        return code
    return f"{code}\n{clip(outcome, chars // 3)}".strip()


def error_lines(attempt: Attempt) -> list[str]:
    """The last line of each error that the attempt's code raised, without repeats."""
    return list(dict.fromkeys(clip(step.error.splitlines()[-1], 200) for step in attempt.runs if step.error))


async def working_program(
    ctx: LearnerContext, result: Result, max_chars: int, mend: Callable[[str, str], str | None] | None = None
) -> tuple[str, str] | None:
    """The attempt as one program that works out a right answer by itself, and that answer. None if there is none.

    `mend(code, answer)` may give a changed program, which is tried in place of the one that gave that answer.
    """
    tools = [ctx.library[name] for name in result.attempt.called if name in ctx.library]

    async def answer_of(code: str) -> str | None:
        async with ctx.workspace(result.task, tools) as workspace:
            return (await workspace.run(code)).answer

    shortest_first = sorted(set(_programs(result.attempt)), key=lambda code: (len(code), code))
    for code in shortest_first[:MOST_PROGRAMS]:
        if len(code) > max_chars or states_its_answer(code):
            continue
        answer = await answer_of(code)
        if mend and answer is not None and (mended := mend(code, answer)):
            code, answer = mended, await answer_of(mended)
        if answer is not None and (await score_with_retries(ctx, result.task, answer)).passed:
            return code, answer
    return None


def _programs(attempt: Attempt) -> Iterator[str]:
    """Each of the last steps that ran cleanly, alone and after those before it."""
    clean = list(dict.fromkeys(step.input for step in attempt.runs if not step.error))
    for index in range(len(clean))[-MOST_STEPS:]:
        yield from with_final_answer(clean[index])
        yield from with_final_answer("\n".join(clean[: index + 1]))
