"""Reflection in full: a strong model diagnoses all of a batch's failures, orders tool operations, and writes skills."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Edit, LearnerContext, Library, Message, Mistake, Result, traits
from evosmith_kit import (
    MutatorMenu,
    PendingEdits,
    Section,
    ask_sections,
    clip,
    describe_agent,
    describe_assets,
    describe_result_in_full,
    identifier,
    mentions,
    prompt_limit,
    render,
    template,
    tools_in,
)
from evosmith_plugins.methods.skillsmith import antipatterns
from evosmith_plugins.methods.skillsmith.evidence import Evidence

BLAMES = ("skill", "tool", "interaction")


@frozen
class Operation:
    """An order for a mutator, and the failures that it answers."""

    name: str
    order: str
    failures: list[Result]


@frozen
class Diagnosis:
    cause: str
    blame: str
    failures: list[Result]


@frozen
class Plan:
    """The model's first reply, and what it says."""

    reply: str
    diagnoses: list[Diagnosis]
    operations: list[Operation]

    @property
    def rationale(self) -> str:
        return "\n".join(diagnosis.cause for diagnosis in self.diagnoses)


@frozen
class Drafting:
    """The full form of reflection. A faulty reply is sent back up to `repairs` times.

    A skill is retrieved by its trigger, and by `cue_tasks` of the tasks that it was written for.
    """

    repairs: int = field(default=2, validator=validators.ge(0))
    cue_tasks: int = field(default=3, validator=validators.ge(0))
    reflect_prompt: Path = template(__file__, "reflect")
    write_prompt: Path = template(__file__, "write_skills")

    async def draft(
        self,
        ctx: LearnerContext,
        evidence: Evidence,
        menu: MutatorMenu,
        max_operations: int | None,
        max_chars: int,
    ) -> Bundle:
        """One bundle for all the failures. It has no edits if the model sees nothing to change."""
        failed = evidence.failed
        operations = {
            ctx.name_of(mutator): f"{mutator.description} {getattr(mutator, 'rule', '')}".strip()
            for mutator in ctx.config.mutators
        }
        if max_operations == 0:
            operations = {}
        prompt = render(
            self.reflect_prompt,
            agent=describe_agent(ctx),
            operations=operations,
            most=max_operations,
            locked=[asset.name for asset in ctx.library if ctx.config.locks(asset.name)],
            **evidence.variables(ctx),
        )
        read_plan = partial(_read_plan, failed, list(operations), max_operations)
        plan = await ask_sections(ctx, prompt, read_plan, 1 + self.repairs)
        for diagnosis in plan.diagnoses:
            for result in diagnosis.failures:
                antipatterns.explain(ctx, result, diagnosis.blame, diagnosis.cause)

        edits = PendingEdits(ctx.library)
        outcomes = [await _operate(ctx.fork(n), menu, edits, plan, each) for n, each in enumerate(plan.operations)]
        order = render(
            self.write_prompt,
            outcomes=outcomes,
            changed=describe_assets([edit.asset for edit in edits.net if edit.asset], prompt_limit(ctx) // 2),
            max_chars=max_chars,
            resources=traits(ctx.config.planner).runs_code,
            folder=Asset("skill", "skill-NAME").folder,
        )
        conversation = [Message("user", prompt), Message("assistant", plan.reply), Message("user", order)]
        read_skills = partial(self._read_skills, ctx, edits.head, failed, max_chars)
        edits.add(await ask_sections(ctx, conversation, read_skills, 1 + self.repairs))
        diagnosed = [result for result in failed if any(result in each.failures for each in plan.diagnoses)]
        tasks, attempts = tuple(r.task.key for r in diagnosed), tuple(r.attempt.id for r in diagnosed)
        return Bundle(edits.net, plan.rationale, tasks, attempts)

    async def _read_skills(
        self, ctx: LearnerContext, library: Library, failed: Sequence[Result], max_chars: int, reply: Section
    ) -> list[Edit]:
        sections = reply.find("skill", "no_change")
        if not sections:
            raise Mistake("unreadable: the reply has no <skill>, and no <no_change>")
        edits = PendingEdits(library)
        for section in (section for section in sections if section.tag == "skill"):
            sources = _failures_named(section, failed)
            skill = self._skill(edits.head, section, sources, max_chars)
            if skill == edits.head.get(skill.name):
                continue
            if skill.name in library and ctx.config.locks(skill.name):
                raise Mistake(f"{skill.name} is locked, and must stay as it is")
            edits.add([edits.head.put(skill)])
            await _check_shown(ctx.fork(library=edits.head), skill, sources)
        return list(edits.net)

    def _skill(self, library: Library, section: Section, sources: Sequence[Result], max_chars: int) -> Asset:
        name = section.attribute("name")
        if name not in library:
            name = f"skill-{identifier(name.removeprefix('skill-')).replace('_', '-')}"
        elif library[name].code:
            name = f"skill-{name.replace('_', '-')}"
        old = library.get(name) or Asset("skill", name, data={"version": 0})
        parts = section.find("trigger", "workflow", "resource")
        texts = {"trigger": old.description, "workflow": old.text} | {part.tag: part.text for part in parts}
        trigger, workflow = " ".join(texts["trigger"].split()), texts["workflow"]
        if not trigger:
            raise Mistake(f"{name} has no <trigger>")
        if not workflow or len(trigger) + len(workflow) > max_chars:
            size = len(trigger) + len(workflow)
            raise Mistake(f"{name} needs a <workflow>, in {max_chars} characters with its trigger. They have {size}")
        written = {part.attribute("path"): part.unfenced.encode() for part in parts if part.tag == "resource"}
        files = {path: data for path, data in (old.files | written).items() if data or path not in written}
        uses = tuple(tool for tool in tools_in(library) if mentions(workflow, tool))
        skill = evolve(old, description=trigger, text=workflow, uses=uses, files=files)
        if skill == old:
            return old
        tasks = [" ".join(clip(result.task.query, 400).split()) for result in sources]
        # A revised skill must still be found for the task that it first came from.
        cue_tasks = list(dict.fromkeys([*old.cue.splitlines()[1:2], *tasks]))[: self.cue_tasks]
        version = old.data.get("version", 1) + 1
        return evolve(skill, cue="\n".join([trigger, *cue_tasks]), data=old.data | {"version": version})


def _failures_named(section: Section, failed: Sequence[Result]) -> list[Result]:
    if "failures" not in section.attributes:
        return list(failed)
    return [failed[number - 1] for number in section.numbers("failures", len(failed))]


def _read_plan(failed: Sequence[Result], offered: list[str], most: int | None, reply: Section) -> Plan:
    diagnoses, operations = [], []
    for section in reply.find("diagnosis", "operation"):
        failures = _failures_named(section, failed)
        if section.tag == "diagnosis":
            if section.attribute("blame") not in BLAMES:
                raise Mistake(f"unreadable: blame must be one of {', '.join(BLAMES)}")
            diagnoses.append(Diagnosis(section.text, section.attribute("blame"), failures))
        elif section.attribute("name") in offered:
            operations.append(Operation(section.attribute("name"), section.text, failures))
        else:
            raise Mistake(f"{section.attribute('name')} is not an operation. There are: {', '.join(offered) or 'none'}")
    if not diagnoses:
        raise Mistake("unreadable: the reply has no <diagnosis>")
    if most is not None and len(operations) > most:
        raise Mistake(f"it orders {len(operations)} operations, and {most} are allowed")
    return Plan(reply.text, diagnoses, operations)


async def _operate(
    ctx: LearnerContext, menu: MutatorMenu, edits: PendingEdits, plan: Plan, operation: Operation
) -> str:
    """Carries out one operation on `edits`, and says how it went."""
    chars = prompt_limit(ctx) // 2 // len(operation.failures)
    attempts = [describe_result_in_full(each, chars, ctx.reference(each.task)) for each in operation.failures]
    order = f"The diagnosis: {plan.rationale}\n\nThe operation to apply is {operation.name}: {operation.order}"
    task = operation.failures[0].task
    try:
        made = await menu.offer(ctx, edits.head, "\n\n".join([*attempts, order]), task, optional=False)
        if not made:
            raise Mistake("there is no tool that it could work on")
        edits.add(made)
    except Mistake as mistake:
        ctx.discard(Bundle((), f"{operation.name}: {operation.order}", (task.key,)), str(mistake))
        return f"{operation.name} failed, and changed nothing: {mistake}"
    return f"{operation.name} was done: {Bundle(tuple(made), '').title}"


async def _check_shown(ctx: LearnerContext, skill: Asset, sources: Sequence[Result]) -> None:
    for result in sources:
        if any(asset.name == skill.name for asset in await ctx.select(result.task.query)):
            return
    raise Mistake(
        f"the agent would not be shown {skill.name} on the tasks that it is for. Make it shorter, word its trigger "
        "as those tasks are worded, or revise a skill that the agent was shown there"
    )
