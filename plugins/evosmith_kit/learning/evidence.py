"""Evidence for the full form of a prompt: whole attempts, whole assets, and the agent that is being taught."""

import re
from collections.abc import Sequence

from evosmith import AgentContext, Asset, Attempt, Result, Step, Task, traits
from evosmith_kit.dialogue.fitting import BYTES_PER_TOKEN, clip, describe_files, prompt_limit

LEAST_STEP_CHARS = 300


def describe_result_in_full(result: Result, chars: int, expected: str | None = None) -> str:
    """`describe_attempt_in_full`, then the verdict and the `expected` answer, in about `chars` characters."""
    verdict = result.verdict
    outcome = "It passed." if verdict.passed else f"It failed, with a score of {verdict.score or 0:g} out of 1."
    lines = [outcome]
    if verdict.critique:
        lines.append(f"The judge said: {clip(verdict.critique, chars // 8)}")
    if expected:
        lines.append(f"The reference answer: {clip(expected, chars // 8)}")
    ending = "\n".join(lines)
    return f"{describe_attempt_in_full(result.task, result.attempt, chars - len(ending))}\n{ending}"


def describe_attempt_in_full(task: Task, attempt: Attempt, chars: int) -> str:
    """The task and its files, every step in the order in which it happened, and the answer.

    It has about `chars` characters at most. Long steps lose their middles first, and each cut is marked.
    """
    opening = [f"The task:\n{fence(clip(task.transcript, chars // 4))}"]
    if task.files:
        previews = describe_files(task, chars // 5 // len(task.files))
        opening.append(f"Its files:\n{fence(clip(previews, chars // 4))}")
    if attempt.shown:
        opening.append(clip(f"The agent was shown: {', '.join(attempt.shown)}.", chars // 20))
    if unread := [name for name in attempt.offered if name not in attempt.shown]:
        listed = f"It saw only the names and descriptions of these skills, and did not load them: {', '.join(unread)}."
        opening.append(clip(listed, chars // 10))
    ending = []
    if attempt.called:
        ending.append(clip(f"It called these tools: {', '.join(attempt.called)}.", chars // 20))
    if attempt.files:
        ending.append(clip(f"It wrote these files: {', '.join(attempt.files)}.", chars // 20))
    if attempt.error:
        ending.append(f"It ended badly: {clip(attempt.error, chars // 20)}")
    ending.append("It gave no answer." if attempt.answer is None else f"Its answer: {clip(attempt.answer, chars // 8)}")
    room = chars - sum(map(len, [*opening, *ending]))
    return "\n\n".join([*opening, describe_steps(attempt.steps, room), "\n".join(ending)])


def describe_steps(steps: Sequence[Step], chars: int, numbers: range | None = None) -> str:
    """The steps in order, or those with these `numbers`, in about `chars` characters. They count from 1.

    If there are too many, the first, the last and those that failed are kept before others.
    """
    wanted = [number - 1 for number in numbers or range(1, len(steps) + 1)]
    if not wanted:
        return "It took no step."
    ends = (wanted[0], wanted[-1])
    ranked = sorted(wanted, key=lambda index: (index not in ends, not steps[index].error, -index))
    kept = sorted(ranked[: max(chars // LEAST_STEP_CHARS, 2)])
    # A step's code is not repeated after the reply that holds it, if that reply is shown.
    after = {index: steps[index - 1] for index in kept if index - 1 in kept}
    needs = [len(_describe_step(index + 1, steps[index], after.get(index))) for index in kept]
    described: list[str] = []
    expected = wanted[0]
    for index, share in zip(kept, _shares(needs, chars - 40 * len(kept)), strict=True):
        if index > expected:
            described.append(f"[There is no room for steps {expected + 1} to {index}.]")
        described.append(_describe_step(index + 1, steps[index], after.get(index), share))
        expected = index + 1
    return "\n\n".join(described)


def _describe_step(number: int, step: Step, previous: Step | None, chars: int | None = None) -> str:
    heading = f"Step {number}, on a path that was abandoned." if step.abandoned else f"Step {number}."
    if step.kind == "model":
        parts = {f"The {step.role or 'agent'} wrote": step.output, "The reply ended early": step.error}
    else:
        is_in_reply = previous and previous.kind == "model" and step.input in previous.output
        if is_in_reply:
            heading += (
                " That code was run." if step.output or step.error else " That code was run, and printed nothing."
            )
        parts = {"This code was run": "" if is_in_reply else step.input, "Output": step.output, "Error": step.error}
    present = {label: text.strip() for label, text in parts.items() if text and text.strip()}
    texts = list(present.values())
    if chars is not None:
        labels = sum(len(label) + len(fence(text)) - len(text) + 3 for label, text in present.items())
        texts = clip_all(texts, chars - len(heading) - labels)
    return "\n".join([heading, *(f"{label}:\n{fence(text)}" for label, text in zip(present, texts, strict=True))])


def describe_asset(asset: Asset) -> str:
    """All of an asset: its text, code, tests, files and examples."""
    parts = [f"The {asset.kind} `{asset.name}`: {asset.description}".rstrip(": ")]
    if asset.code:
        parts.append(fence(asset.code, "python"))
    elif asset.text:
        parts.append(fence(asset.text))
    if asset.uses:
        parts.append(f"It uses: {', '.join(asset.uses)}.")
    if asset.tests:
        parts += ["Its tests:", fence("\n\n".join(asset.tests), "python")]
    for name, data in asset.files.items():
        parts.append(f"Its file {asset.folder}/{name}:")
        parts.append(f"({len(data):,} bytes, not text)" if b"\0" in data else fence(data.decode(errors="replace")))
    for example in asset.examples:
        reply = fence(example.code, "python") if example.code else fence(example.answer)
        parts += ["An example that the agent is shown with it, and its reply:", fence(example.prompt), reply]
    return "\n".join(parts)


def describe_assets(assets: Sequence[Asset], chars: int) -> str:
    """Each asset whole while there is room, in about `chars` characters. The rest are listed."""
    whole, listed = [], []
    for asset in assets:
        described = describe_asset(asset)
        if len(described) <= chars * 4 // 5:
            whole.append(described)
            chars -= len(described)
        else:
            listed.append(f"- The {asset.kind} `{asset.name}`: {clip(asset.description, 200)}")
    if listed:
        whole.append(f"There is no room to show these {len(listed)} in full:\n" + clip("\n".join(listed), chars))
    return "\n\n".join(whole)


def describe_agent(ctx: AgentContext) -> str:
    """For a learner's prompt: what the agent is, what it sees, and how much of what is written for it will fit."""
    planner = traits(ctx.config.planner)
    if planner.is_outside:
        lines = ["The agent is the user's own program. It is handed the task, and what has been written for it."]
    elif planner.runs_code:
        lines = [
            "The agent is a language model that solves a task by writing Python, one block at a time, and reading the "
            "output. The variable `task` holds the task's text, any files are in the working folder, and it submits "
            f"with `final_answer(x)`. {ctx.config.sandbox.description}".strip(),
            "Of a tool it sees the signature and the summary, and it can call it without defining it.",
        ]
    else:
        lines = ["The agent is a language model that answers in one reply. It cannot run code."]
    lines.append("It starts each task afresh, and never sees reference answers, other attempts or this conversation.")
    if planner.is_outside:
        return " ".join(lines)
    if traits(ctx.model("agent")).prompts == "short":
        lines.append(
            "It is a small model, far weaker than you. It copies a concrete example well. It follows long or abstract "
            "advice badly, and makes slips in any code of more than a few lines."
        )
        if planner.runs_code:
            lines.append(
                "So, where you may write a tool, put the work into one that needs no thought to call, at best one that "
                "takes the text `task` itself, copes with other wordings, and returns the final answer. "
                "Where you may name a tool, show the exact call."
            )
    lines.append(f"All that it is shown from earlier learning must fit in {agent_room(ctx):,} characters on one task.")
    return " ".join(lines)


def agent_room(ctx: AgentContext) -> int:
    """How many characters of the agent's prompt are for what it has learned."""
    return prompt_limit(ctx, "agent") // 3 * BYTES_PER_TOKEN


def fence(text: str, language: str = "") -> str:
    """`text` in a fenced block that no fence inside it can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    marks = "`" * max(3, longest + 1)
    return f"{marks}{language}\n{text}\n{marks}"


def clip_all(texts: Sequence[str], chars: int) -> list[str]:
    """`texts` in about `chars` characters in all. Short ones stay whole, and the long ones share what is left."""
    shares = _shares([len(text) for text in texts], chars)
    return [clip(text, max(share, 40)) for text, share in zip(texts, shares, strict=True)]


def _shares(needs: Sequence[int], room: int) -> list[int]:
    shares = [0] * len(needs)
    for served, index in enumerate(sorted(range(len(needs)), key=lambda index: needs[index])):
        shares[index] = min(needs[index], max(room, 0) // (len(needs) - served))
        room -= shares[index]
    return shares
