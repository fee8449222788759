"""An attempt as a learner reads it: a short account for a prompt, and the program that worked."""

from collections.abc import Awaitable, Callable, Iterator, Sequence

from evosmith import Attempt, Bundle, Config, ConfigError, Context, Edit, Library, Mistake, Result, Step, Task
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.programs import states_its_answer, with_final_answer
from evosmith_kit.tooling.growth import apply_bundles

MOST_STEPS = 3


def require_code(config: Config, learner: str) -> None:
    """Such a learner may sit idle beside others, but a run in which all are idle is a waste."""
    if not getattr(config.planner, "runs_code", True) and all(hasattr(each, "needs_code") for each in config.learners):
        raise ConfigError(
            f"learners: {learner} learns from the agent's code, and this planner runs none. "
            'Choose a planner such as "react", or a learner such as "lessons".'
        )


def describe_result(result: Result, chars: int, expected: str | None = None) -> str:
    """The task, the work and the verdict, in about `chars` characters."""
    verdict = "It succeeded." if result.verdict.passed else "It failed."
    lines = [
        describe_attempt(result.task, result.attempt, chars * 3 // 4),
        f"{verdict} {clip(result.verdict.critique, chars // 8)}",
    ]
    if expected and not result.verdict.passed:
        lines.append(f"The right answer: {clip(expected, chars // 8)}")
    return "\n".join(line.strip() for line in lines)


def describe_attempt(task: Task, attempt: Attempt, chars: int) -> str:
    """The task, the last step and the last errors, and the answer."""
    runs = list({step.input: step for step in attempt.runs}.values())
    kept = [*runs[-1:], *reversed([step for step in runs[:-1] if step.error]), *reversed(runs[:-1])]
    steps = [step for step in runs if step in list(dict.fromkeys(kept))[:MOST_STEPS]]
    share = chars // 2 // max(len(steps), 1)
    said = [step.output for step in attempt.steps if step.kind == "model" and not (step.abandoned or runs)][-1:]
    return "\n".join(
        [
            f"Task: {clip(task.prompt, chars // 3)}",
            *(f"The agent ran:\n{transcript(step, share)}" for step in steps),
            *(f"The agent wrote: {clip(text, share)}" for text in said),
            f"Its answer: {clip(attempt.answer, chars // 8)}" if attempt.answer is not None else "It gave no answer.",
        ]
    )


def transcript(step: Step, chars: int) -> str:
    outcome = f"Error: {step.error}" if step.error else f"Output: {step.output.strip()}" if step.output.strip() else ""
    return f"```python\n{clip(step.input, chars * 2 // 3)}\n```\n{clip(outcome, chars // 3)}".strip()


def error_lines(attempt: Attempt) -> list[str]:
    """The last line of each error, each once."""
    return list(dict.fromkeys(clip(step.error.splitlines()[-1], 200) for step in attempt.runs if step.error))


async def propose_each(
    ctx: Context,
    what: str,
    results: Sequence[Result],
    bundles: Sequence[Bundle],
    draft: Callable[[Context, Library, Result], Awaitable[Bundle | None]],
) -> list[Bundle]:
    """`bundles`, and what `draft` makes of each result in turn, given the library as those before leave it.

    A mistake is recorded, and costs only its own draft.
    """
    found, head = list(bundles), apply_bundles(ctx.library, bundles)
    for result in results:
        try:
            if bundle := await draft(ctx.fork(result.attempt.id, library=head), head, result):
                found.append(bundle)
                head = apply_bundles(head, [bundle])
        except Mistake as mistake:
            ctx.discard(bundle_from(result, (), f"{what} from {result.task.id}"), str(mistake))
    return found


def bundle_from(result: Result, edits: Sequence[Edit], rationale: str) -> Bundle:
    return Bundle(tuple(edits), rationale, (result.task.key,), (result.attempt.id,))


async def working_program(ctx: Context, result: Result, max_chars: int) -> tuple[str, str] | None:
    """The attempt as one program that reaches a right answer by itself, and that answer."""
    tools = [ctx.library[name] for name in result.attempt.called if name in ctx.library]
    for code in sorted(set(_programs(result.attempt)), key=lambda code: (len(code), code))[:8]:
        if len(code) <= max_chars and not states_its_answer(code):
            async with ctx.workspace(result.task, tools) as workspace:
                answer = (await workspace.run(code)).answer
            if answer is not None and (await ctx.score(result.task, answer)).passed:
                return code, answer
    return None


def _programs(attempt: Attempt) -> Iterator[str]:
    """Each of the last steps that ran cleanly, alone and after those before it."""
    clean = list(dict.fromkeys(step.input for step in attempt.runs if not step.error))
    for end in range(len(clean), max(len(clean) - 3, 0), -1):
        for steps in (clean[end - 1 : end], clean[:end]):
            yield from with_final_answer("\n".join(steps))
