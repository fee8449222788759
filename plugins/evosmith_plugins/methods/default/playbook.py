"""The playbook: rules that a strong model draws from many cases at once."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, Task, traits
from evosmith_kit import (
    ExampleMemory,
    PendingEdits,
    agent_room,
    apply_bundles,
    ask_for,
    clip,
    clip_all,
    describe_agent,
    describe_result_in_full,
    evaluate_with_retries,
    fence,
    prompt_limit,
    render,
    template,
    use_short_form,
)
from evosmith_plugins.methods.default.drafting import caught_up
from evosmith_plugins.methods.default.forgetting import forget_contradicted
from evosmith_plugins.methods.default.own_texts import (
    NewSkill,
    TextEdit,
    add_skills,
    edit_texts,
    is_editable,
    own_texts,
    use_of,
)
from evosmith_plugins.methods.default.rules import NAME, Change, changed, playbook_of, rules_in

LEAST_CASE_CHARS = 1500
LEAST_ASSET_CHARS = 600
MOST_REJECTED = 4
MOST_RETRIED = 2


@frozen
class Revision:
    analysis: str
    rules: tuple[Change, ...] = ()
    edits: tuple[TextEdit, ...] = ()
    remove: tuple[str, ...] = ()


@frozen
class RevisionInPlace:
    analysis: str
    edits: tuple[TextEdit, ...] = ()
    skills: tuple[NewSkill, ...] = ()
    remove: tuple[str, ...] = ()


@frozen
class Playbook:
    """Shows the learner the batch, right and wrong, with up to `cases` further labelled tasks and all that the agent
    is told. It adds, revises, merges and retires rules, and may edit the user's skills and instructions.

    For the user's own agent, or from its logs, it keeps no rules if it has such texts to edit: it puts all that it
    learns into those, or into new skills, so that what is measured is what the user can apply.

    The playbook is shown on every task, and has at most `max_rules`. A rejected revision is drafted again, up to
    `tries` times a round. A model with short prompts is asked only if this is the only learner.
    """

    cases: int = field(default=100, validator=validators.ge(0))
    max_rules: int = field(default=60, validator=validators.ge(1))
    tries: int = field(default=2, validator=validators.ge(1))
    prompt: Path = template(__file__, "playbook")
    forget_prompt: Path = template(__file__, "forget")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if use_short_form(ctx) and len(ctx.config.learners) > 1:
            return list(bundles)
        ctx, results = await caught_up(ctx, results, bundles)
        results = sorted(results, key=lambda result: result.verdict.passed)
        if all(result.verdict.passed for result in results) or _is_left_to_a_vote(ctx, results):
            return list(bundles)
        retried: list[Result] = []
        for attempt in range(self.tries):
            try:
                bundle = await self._draft(ctx.fork(attempt), results, retried)
            except Mistake as mistake:
                ctx.discard(Bundle((), f"a revision of {NAME}", (results[0].task.key,)), str(mistake))
                continue
            if not bundle.edits:
                ctx.discard(bundle, "the learner found nothing general to change")
                break
            if (await ctx.review(bundle)).accepted:
                return [*bundles, bundle]
            if attempt + 1 < self.tries:
                retried = await _retry_with(ctx, bundle, results)
        return list(bundles)

    async def _draft(self, ctx: LearnerContext, results: Sequence[Result], retried: Sequence[Result]) -> Bundle:
        room = 2 * prompt_limit(ctx)  # Characters: two thirds of the prompt.
        retries = [describe_result_in_full(result, room // 6 // len(retried)) for result in retried]
        room -= sum(map(len, retries))
        results = results[: max(room // 2 // LEAST_CASE_CHARS, 1)]
        chars = room // 2 // len(results)
        attempts = [describe_result_in_full(result, chars, ctx.reference(result.task)) for result in results]
        cases = self._cases(ctx, results, room - sum(map(len, attempts)) - room // 4)
        asset_room = room - sum(map(len, [*attempts, *cases.values()]))
        own, rules = own_texts(ctx, results), rules_in(ctx.library)
        assets = list({asset.name: asset for asset in [*own, *_shown_assets(ctx, results)]}.values())
        most_assets = max(asset_room // LEAST_ASSET_CHARS, 1)
        from_logs, has_own = results[0].task in ctx.logged, any(is_editable(ctx, asset) for asset in own)
        in_place = has_own and not rules and (from_logs or traits(ctx.config.planner).is_outside)
        prompt = render(
            self.prompt,
            agent=describe_agent(ctx),
            assets=_describe(ctx, assets[:most_assets], results, asset_room),
            more_assets=len(assets[most_assets:]),
            has_answers=traits(ctx.config.judge).references_are_answers,
            has_own=has_own,
            in_place=in_place,
            loads_skills=from_logs or any(result.attempt.offered for result in results),
            ids=[result.task.id for result in results],
            rules=rules,
            max_rules=self.max_rules,
            max_chars=agent_room(ctx) // 2,
            attempts=attempts,
            cases=list(cases.values()),
            rejected=_rejected(ctx),
            retries=retries,
            carries_on=bool(ctx.config.carry_on),
            from_logs=from_logs,
        )
        pending = PendingEdits(ctx.library)
        revision: Revision | RevisionInPlace
        if in_place:
            revision = await ask_for(ctx, RevisionInPlace, prompt)
            add_skills(pending, revision.skills)
        else:
            revision = await ask_for(ctx, Revision, prompt)
            self._change_rules(ctx, pending, rules, revision.rules)
        edit_texts(ctx, pending, revision.edits)
        for name in revision.remove:
            _remove(ctx, pending, name)
        if pending.net:
            await forget_contradicted(ctx, pending, self.forget_prompt)
            _end_votes(pending)
        tasks = (*(result.task.key for result in results), *cases)
        return Bundle(pending.net, clip(revision.analysis, 4000), tasks, tuple(result.attempt.id for result in results))

    def _cases(self, ctx: LearnerContext, results: Sequence[Result], room: int) -> dict[str, str]:
        """Labelled tasks cost no attempt, and a rule may show in only one. Each answer comes once before any twice."""
        if not traits(ctx.config.judge).references_are_answers:
            return {}
        attempted = {result.task.key for result in results}
        others = [task for task in ctx.train if task.key not in attempted and not task.files and ctx.reference(task)]
        times_seen: dict[str | None, int] = {}
        ranks = {}
        for task in ctx.rng.sample(others, len(others)):
            answer = ctx.reference(task)
            ranks[task.key] = times_seen[answer] = times_seen.get(answer, 0) + 1
        by_key = {task.key: task for task in others}
        cases = {}
        for key in sorted(ranks, key=lambda key: ranks[key])[: self.cases]:
            case = _describe_case(ctx, by_key[key])
            if len(case) <= room:
                cases[key] = case
                room -= len(case)
        return cases

    def _change_rules(
        self, ctx: LearnerContext, pending: PendingEdits, old: Sequence[str], changes: Sequence[Change]
    ) -> None:
        rules = changed(old, changes)
        if rules == list(old):
            return
        playbook, room = playbook_of(rules), agent_room(ctx) // 2
        if len(rules) > self.max_rules or len(playbook.text) > room:
            raise Mistake(
                f"the playbook would have {len(rules)} rules and {len(playbook.text):,} characters, "
                f"and there is room for {self.max_rules} and {room:,}"
            )
        why = "\n".join(" ".join(change.why.split()) for change in changes)
        pending.add([pending.head.put(playbook, why) if rules else pending.head.remove(NAME, why)])


async def _retry_with(ctx: LearnerContext, bundle: Bundle, results: Sequence[Result]) -> list[Result]:
    """A few of the failures, tried with a rejected revision of the user's texts.

    A better description gains nothing if the text that it leads to is also wrong, and only such an attempt shows that.
    """
    if results[0].task in ctx.logged or not own_texts(ctx, results):
        return []
    failed = [result.task for result in results if not result.verdict.passed][:MOST_RETRIED]
    retried = await evaluate_with_retries(ctx, apply_bundles(ctx.library, [bundle]), failed)
    return [result for result in retried if result.verdict.score is not None]


def _is_left_to_a_vote(ctx: LearnerContext, results: Sequence[Result]) -> bool:
    """A small model that has lost to the examples' own vote will not win with rules."""
    return use_short_form(ctx, role="agent") and not any(result.attempt.steps for result in results)


def _end_votes(pending: PendingEdits) -> None:
    """A vote asks no model, so it would ignore the rules."""
    memory = ExampleMemory.of(pending.head)
    if "vote" in memory.routes.values():
        for form in [form for form, route in memory.routes.items() if route == "vote"]:
            memory = memory.routing(form, "answers")
        pending.add([pending.head.put(memory.asset, "The model answers, so that it can follow the rules.")])


def _shown_assets(ctx: LearnerContext, results: Sequence[Result]) -> list[Asset]:
    names = dict.fromkeys(name for result in results for name in result.attempt.shown)
    return [ctx.library[name] for name in names if name in ctx.library and name != NAME]


def _is_removable(ctx: LearnerContext, asset: Asset) -> bool:
    """Only what this run has learned, or one that it carries on from."""
    is_learned = asset.name not in ctx.history.start or asset.name in ctx.carried
    return is_learned and asset.name not in (NAME, ExampleMemory.NAME)


def _describe(
    ctx: LearnerContext, assets: Sequence[Asset], results: Sequence[Result], chars: int
) -> list[dict[str, object]]:
    texts = [a.code if _is_removable(ctx, a) and a.code else a.text or a.description for a in assets]
    descriptions = [a.description if a.kind == "skill" and not (a.pinned or a.code) else "" for a in assets]
    texts = clip_all(texts, chars - sum(map(len, descriptions)) - 200 * len(assets))
    return [
        {
            "kind": asset.kind,
            "name": asset.name,
            "description": fence(description) if description else "",
            "use": use_of(asset, results) if description else "",
            "text": fence(text),
            "is_editable": is_editable(ctx, asset),
            "is_removable": _is_removable(ctx, asset),
        }
        for asset, description, text in zip(assets, descriptions, texts, strict=True)
    ]


def _describe_case(ctx: LearnerContext, task: Task) -> str:
    return f"{fence(task.transcript)}\nThe reference answer: {ctx.reference(task)}"


def _rejected(ctx: LearnerContext) -> list[dict[str, str]]:
    """The latest revisions that were not kept, each as the lines that it would have added."""
    rejected = []
    for proposal in ctx.history.proposals:
        bundle = proposal.bundle
        assets = [edit.asset for edit in bundle.edits if edit.asset and not edit.asset.code]
        has_edits = any(edit.replaces for edit in bundle.edits) or any(asset.data.get("given") for asset in assets)
        if not proposal.accepted and (NAME in bundle.title or has_edits):
            present = {
                line for asset in assets if asset.name in ctx.library for line in _lines(ctx.library[asset.name])
            }
            added = "\n".join(line for asset in assets for line in _lines(asset) if line not in present)
            if added or not bundle.edits:
                rejected.append({"added": clip(added, 3000), "reason": proposal.reason})
    return rejected[-MOST_REJECTED:]


def _lines(asset: Asset) -> list[str]:
    description = [f"The description of {asset.name}: {asset.description}"] if asset.kind == "skill" else []
    return [*description, *asset.text.splitlines()]


def _remove(ctx: LearnerContext, pending: PendingEdits, name: str) -> None:
    """Whatever calls it goes too."""
    if name not in ctx.library or not _is_removable(ctx, ctx.library[name]):
        raise Mistake(f"{name!r} is not something that was learned, so it cannot be removed")
    gone = [asset.name for asset in pending.head if name in (asset.name, *asset.uses) and _is_removable(ctx, asset)]
    pending.add([pending.head.remove(each, "It misleads the agent.") for each in gone])
