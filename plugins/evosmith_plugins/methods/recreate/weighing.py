"""Synthesis in full: the model reads a batch's competing edits side by side, and writes the next scaffold."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Bundle, Edit, LearnerContext, Library, Mistake, Result, Task, traits
from evosmith_kit import (
    Section,
    ToolWriter,
    ask_sections,
    clip,
    clip_all,
    describe_asset,
    describe_task,
    edits_to_add,
    fence,
    prompt_limit,
    render,
    template,
)
from evosmith_plugins.methods.recreate import editing
from evosmith_plugins.methods.recreate.investigation import graders_output
from evosmith_plugins.methods.recreate.scaffold import PARTS

VERDICTS = ("keep", "merge", "drop")


@frozen
class Bounds:
    """The characters of a text, the changes of a round, and the assets of a kind."""

    max_chars: int
    max_changes: int | None
    capacity: int


@frozen
class _Outcome:
    edits: tuple[Edit, ...]
    summary: str
    dropped: dict[int, str]  # The reason for each, by the proposal's number.


@frozen
class Weighing:
    """The full form of synthesis. A faulty reply is sent back up to `repairs` times.

    The model also reads the last `history` decisions on a scaffold. `writer` writes a kept tool's example.
    """

    repairs: int = field(default=2, validator=validators.ge(0))
    history: int = field(default=5, validator=validators.ge(0))
    writer: ToolWriter = ToolWriter()
    prompt: Path = template(__file__, "weigh")
    parts_prompt: Path = template(__file__, "parts")

    async def merge(
        self, ctx: LearnerContext, results: Sequence[Result], bundles: Sequence[Bundle], bounds: Bounds
    ) -> list[Bundle]:
        """One bundle in place of `bundles`, or none. Each that is dropped is recorded, with the model's reason."""
        read = partial(_read, ctx, results, bundles, bounds)
        try:
            outcome: _Outcome = await ask_sections(
                ctx, self._prompt(ctx, results, bundles, bounds), read, 1 + self.repairs
            )
        except Mistake as mistake:
            for bundle in bundles:
                ctx.discard(bundle, f"synthesis failed: {mistake}")
            return []
        used = []
        for number, bundle in enumerate(bundles, 1):
            if number in outcome.dropped:
                ctx.discard(bundle, f"synthesis dropped it: {outcome.dropped[number]}")
            elif not outcome.edits:
                ctx.discard(bundle, f"synthesis changed nothing: {outcome.summary}")
            else:
                used.append(bundle)
        if not outcome.edits:
            return []
        tasks = tuple(dict.fromkeys(task for bundle in used or bundles for task in bundle.tasks))
        attempts = tuple(dict.fromkeys(attempt for bundle in used or bundles for attempt in bundle.attempts))
        merged = Bundle(outcome.edits, outcome.summary, tasks, attempts)
        after = ctx.library.apply(merged)
        edits = [await self._with_example(ctx.fork(edit.name), after, edit, results) for edit in merged.edits]
        return [evolve(merged, edits=tuple(edits))]

    def _prompt(self, ctx: LearnerContext, results: Sequence[Result], bundles: Sequence[Bundle], bounds: Bounds) -> str:
        chars = prompt_limit(ctx)
        edited = [edit.name for bundle in bundles for edit in bundle.edits]
        has_parts = any(name in ctx.library or name in edited for name in PARTS)
        earlier = [p for closed in ctx.history.rounds for p in closed.proposals if p.bundle.edits]
        earlier = [p for p in earlier if p.accepted or p.decisions[-1].gate != "learner"][::-1][: self.history]
        return render(
            self.prompt,
            parts=editing.describe_parts(ctx, self.parts_prompt, bounds.max_chars, bounds.max_changes, has_parts),
            scaffold=editing.describe_scaffold(ctx, edited),
            history=[
                {"why": clip(p.bundle.rationale, chars // 40), "refusal": "" if p.accepted else p.reason}
                for p in reversed(earlier)
            ],
            attempts=[_describe_outcome(ctx, result, chars * 2 // 3 // len(results)) for result in results],
            proposals=clip_all([_describe_proposal(bundle, results) for bundle in bundles], chars),
        )

    async def _with_example(self, ctx: LearnerContext, after: Library, edit: Edit, results: Sequence[Result]) -> Edit:
        tool = edit.asset
        if not (tool and tool.code and not tool.examples and results and traits(ctx.config.planner).runs_code):
            return edit
        its_own = [result.task for result in results if clip(result.task.query, 400) in tool.cue]
        callers = [result.task for result in results if tool.name in result.attempt.called]
        task = [*its_own, *callers, results[0].task][0]
        return evolve(edit, asset=await self.writer.with_example(ctx, after, tool, task))


def _describe_outcome(ctx: LearnerContext, result: Result, chars: int) -> str:
    lines = [f"Task {result.task.id}, which the agent {'passed' if result.verdict.passed else 'failed'}:"]
    task = describe_task(result.task, chars // 2 // max(len(result.task.files), 1))
    lines.append(fence(clip(task, chars * 3 // 4)))
    # An ablation that withholds this from the optimiser must not be undone here.
    if all(getattr(learner, "grader_output", True) for learner in ctx.config.learners):
        lines.append(graders_output(ctx, result, chars // 10))
    return "\n".join(lines)


def _describe_proposal(bundle: Bundle, results: Sequence[Result]) -> str:
    sources = [
        f"task {result.task.id} ({'passed' if result.verdict.passed else 'failed'})"
        for result in results
        if result.task.key in bundle.tasks
    ]
    lines = [f"Made after {', '.join(sources)}." if sources else "", f"Its reasoning: {bundle.rationale}"]
    for edit in bundle.edits:
        if edit.asset is None:
            lines.append(f"It removes `{edit.name}`. {edit.why}")
        else:
            lines.append(f"{'Changed' if edit.replaces else 'New'}: {describe_asset(edit.asset)}")
    return "\n\n".join(filter(None, lines))


async def _read(
    ctx: LearnerContext, results: Sequence[Result], bundles: Sequence[Bundle], bounds: Bounds, reply: Section
) -> _Outcome:
    sections = reply.find("summary", *VERDICTS, *editing.TAGS)
    verdicts = {
        number: section
        for section in sections
        if section.tag in VERDICTS
        for number in section.numbers("proposal", len(bundles))
    }
    if missing := [str(number) for number in range(1, len(bundles) + 1) if number not in verdicts]:
        raise Mistake(f"unreadable: there is no <keep>, <merge> or <drop> for proposal {', '.join(missing)}")
    copy = editing.ScaffoldCopy(ctx, bounds.max_chars)
    for number, bundle in enumerate(bundles, 1):
        if verdicts[number].tag == "keep":
            try:
                copy.edits.add(bundle.edits)
            except Mistake as mistake:
                raise Mistake(f"proposal {number} cannot be kept beside those before it ({mistake})") from None
    copy.write(sections, partial(_made_for, results))
    for edit in copy.edits.net:
        head, asset = copy.edits.head, edit.asset
        if asset and asset.pinned and not asset.code and len(asset.text) > bounds.max_chars:
            raise Mistake(f"the {asset.name} has {len(asset.text)} characters, and {bounds.max_chars} are allowed")
        if asset and not edit.replaces and sum(peer.kind == asset.kind for peer in head) > bounds.capacity:
            copy.edits.add(edits_to_add(ctx, head, asset, bounds.capacity)[1:])
    summary = " ".join(section.text for section in sections if section.tag == "summary")
    dropped = {number: section.text for number, section in verdicts.items() if section.tag == "drop"}
    return _Outcome(await copy.checked(bounds.max_changes), summary or "A batch's edits, merged.", dropped)


def _made_for(results: Sequence[Result], section: Section) -> Task:
    named = (result.task for result in results if result.task.id == section.attributes.get("task"))
    return next(named, results[0].task)
