"""The optimiser: it studies every attempt, routes each finding, and edits its own copy of the scaffold."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import (
    Asset,
    Bundle,
    Config,
    ConfigError,
    Dataset,
    Edit,
    LearnerContext,
    Library,
    Mistake,
    Result,
    digest,
    together,
)
from evosmith_kit import (
    MutatorMenu,
    ask_choice,
    ask_text,
    bundle_from,
    clip,
    prompt_limit,
    render,
    template,
    unless_default,
    use_short_form,
    with_cue,
)
from evosmith_plugins.methods.recreate.investigation import Investigation
from evosmith_plugins.methods.recreate.scaffold import PARTS, part
from evosmith_plugins.methods.recreate.study import Study
from evosmith_plugins.methods.recreate.synthesis import Synthesis


@frozen
class Optimiser:
    """Studies each attempt, passed or failed, asks for evidence up to `max_steps` times, and edits the scaffold.

    A strong model does it in one conversation, whose options are under `full`. A small one draws up to `findings`
    findings, and a router sends each to the role, the process, a tool or memory. A `findings` other than the default
    also limits the tools and memories that a strong model changes. `trajectory`, `environment`, `grader_output` and
    `guidance` are the paper's ablations: each withholds that from the `optimiser` model.
    """

    roles: ClassVar = ("optimiser",)

    max_steps: int = field(default=8, validator=validators.ge(0))
    findings: int = field(default=2, validator=validators.ge(1))
    trajectory: bool = True
    environment: bool = True
    grader_output: bool = True
    guidance: bool = True
    menu: MutatorMenu = MutatorMenu()
    prompt: Path = template(__file__, "investigate")
    followup_prompt: Path = template(__file__, "followup")
    router_prompt: Path = template(__file__, "router")
    edit_prompt: Path = template(__file__, "edit")
    full: Study = Study()

    def check(self, config: Config, dataset: Dataset) -> None:
        if self not in config.learners:  # It is a part of another learner, which does the merging.
            return
        later = config.learners[config.learners.index(self) :]
        if not any(isinstance(learner, Synthesis) for learner in later):
            raise ConfigError(
                "learners: recreate.optimiser edits a separate copy of the scaffold for each task, and the copies "
                'would overwrite each other. List "recreate.synthesis" after it, to merge them.'
            )

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        studies = await together(self._study(ctx.fork(r.attempt.id, role="optimiser"), r) for r in results)
        return [*bundles, *(bundle for study in studies for bundle in study)]

    async def _study(self, ctx: LearnerContext, result: Result) -> list[Bundle]:
        study = Investigation(
            ctx, result, self.trajectory, self.environment, self.grader_output, self.prompt, self.followup_prompt
        )
        try:
            if use_short_form(ctx, self.prompt, self.followup_prompt, self.router_prompt, self.edit_prompt):
                return await self._route(ctx, result, *await study.findings(self.max_steps, self.findings))
            most = unless_default(self, "findings", None)
            bundle = await self.full.propose(study, self.menu, self.guidance, self.max_steps, most)
        except Mistake as mistake:
            ctx.discard(bundle_from(result, (), f"a study of {result.task.id}"), str(mistake))
            return []
        return [bundle] if bundle else []

    async def _route(self, ctx: LearnerContext, result: Result, findings: list[str], seen: str) -> list[Bundle]:
        copy = ctx.library
        bundles = []
        for number, finding in enumerate(findings):
            try:
                if edits := await self._edit(ctx.fork(number), copy, result, finding, seen):
                    bundle = bundle_from(result, edits, finding)
                    copy = copy.apply(bundle)
                    bundles.append(bundle)
            except Mistake as mistake:
                ctx.discard(bundle_from(result, (), finding), str(mistake))
        return bundles

    async def _edit(
        self, ctx: LearnerContext, copy: Library, result: Result, finding: str, seen: str
    ) -> Sequence[Edit]:
        parts = [*PARTS, "memory"]
        if ctx.config.mutators:
            parts.insert(0, "tool")
        task = clip(result.task.transcript, prompt_limit(ctx) // 3)
        prompt = render(self.router_prompt, task=task, finding=finding, parts=parts, guidance=self.guidance)
        target = await ask_choice(ctx, "part", parts, prompt)
        if target == "tool":
            evidence = f"Task: {task}\n{seen}\nFinding: {finding}"
            return await self.menu.offer(ctx, copy, evidence, result.task, optional=False)
        if target == "memory":
            return [copy.put(with_cue(Asset("memory", f"memory-{digest(finding)[:6]}", finding, finding), result.task))]
        old = copy.get(target) or part(target, "")
        prompt = render(
            self.edit_prompt, part=target, meaning=PARTS[target], old=old.text, finding=finding, guidance=self.guidance
        )
        return [copy.put(evolve(old, text=await ask_text(ctx, target, prompt)))]
