"""The curriculum: two proxy agents rate each task, and tasks go from easy to hard."""

from collections import Counter
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from statistics import fmean

from attrs import field, frozen, validators

from evosmith import Attempt, LearnerContext, Mistake, Planner, Task, settle, together
from evosmith_kit import (
    React,
    ask_for,
    ask_text,
    clip,
    describe_agent,
    describe_attempt,
    describe_attempt_in_full,
    describe_task,
    fence,
    prompt_limit,
    render,
    template,
    use_short_form,
)

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Estimate:
    # Three levels stand for a distribution: asked for the chance of each level, small models give 100 for all.
    likeliest_level: int
    lowest_level: int
    highest_level: int


@frozen
class Rating:
    reasoning: str
    chances: list[float]


def normalised(chances: Sequence[float], levels: int) -> list[float]:
    """A model's chances as a distribution. If they are not one for each level, all levels are equally likely."""
    total = sum(chances)
    if len(chances) != levels or min(chances) < 0 or not (isfinite(total) and total > 0):
        return [1 / levels] * levels
    return [chance / total for chance in chances]


def distribution(estimate: Estimate, levels: int) -> list[float]:
    """A triangle over the levels, with its peak at the likeliest."""
    mode = min(max(estimate.likeliest_level, 1), levels)
    low = max(min(estimate.lowest_level, mode), 1)
    high = min(max(estimate.highest_level, mode), levels)
    weights = []
    for level in range(1, levels + 1):
        width = mode - low if level < mode else high - mode
        weights.append(max(1 - abs(level - mode) / (width + 1), 0.0))
    return [weight / sum(weights) for weight in weights]


def difficulty(p_plan: Sequence[float], p_react: Sequence[float], w: float) -> float:
    """The expected level, from 1, under the weighted consensus of two distributions."""
    return sum(level * (w * p + (1 - w) * q) for level, (p, q) in enumerate(zip(p_plan, p_react, strict=True), 1))


@frozen
class Curriculum:
    """Rates tasks on `levels` levels, and gives out the admitted ones, easiest first, `size` at a time.

    One proxy rates a task from a plan, with `weight`. The other rates it after `explorer` has tried it.
    A batch whose mean score reaches `promote_at` admits the next level. Otherwise the failures come back,
    up to `tries` times in all, before anything harder does.
    A strong model sees the first `preview_chars` of each of the task's files.
    """

    levels: int = field(default=5, validator=[validators.ge(2), validators.le(20)])
    weight: float = field(default=0.5, validator=_SHARE)
    promote_at: float = field(default=0.6, validator=_SHARE)
    size: int = field(default=4, validator=validators.ge(1))
    tries: int = field(default=2, validator=validators.ge(1))
    explorer: Planner = field(factory=lambda: React(max_steps=2))
    plan_prompt: Path = template(__file__, "proxy_plan")
    rate_prompt: Path = template(__file__, "proxy_rate")
    full_prompt: Path = template(__file__, "proxy_full")
    preview_chars: int = field(default=2000, validator=validators.ge(0))

    async def next(self, ctx: LearnerContext) -> list[Task]:
        if "curriculum" not in ctx.notes:
            rated = await together(self._rate(ctx.fork(task.key), task) for task in ctx.train)
            ctx.notes["curriculum"] = {
                "level": 1,
                "difficulty": dict(zip((t.key for t in ctx.train), rated, strict=True)),
            }
        state = ctx.notes["curriculum"]
        rounds = ctx.history.rounds
        rating: dict[str, float] = state["difficulty"]
        scores = [outcome.score for closed in rounds[-1:] for outcome in closed.outcomes if outcome.score is not None]
        promoted = bool(scores) and fmean(scores) >= self.promote_at

        tried = Counter(outcome.task for closed in rounds for outcome in closed.outcomes)
        solved = {outcome.task for closed in rounds for outcome in closed.outcomes if outcome.score == 1}
        due = [task for task in ctx.train if task.key not in solved and tried[task.key] < self.tries]
        if not due:
            return []
        # A level with no task in it is passed over.
        waiting = sorted({round(rating[task.key]) for task in due})
        harder = [level for level in waiting if level > state["level"]]
        if harder and (promoted or harder == waiting):
            state["level"] = harder[0]
        ctx.measure("curriculum_level", state["level"])
        admitted = [task for task in due if round(rating[task.key]) <= state["level"]]
        return sorted(admitted, key=lambda task: (tried[task.key], rating[task.key]))[: self.size]

    async def _rate(self, ctx: LearnerContext, task: Task) -> float:
        proxies = self._plan_execute(ctx.fork("plan"), task), self._react(ctx.fork("react"), task)
        p_plan, p_react = await together(proxies)
        return difficulty(p_plan, p_react, self.weight)

    async def _plan_execute(self, ctx: LearnerContext, task: Task) -> list[float]:
        if not self._is_short(ctx):
            seen = fence(clip(describe_task(task, self.preview_chars), 2 * prompt_limit(ctx)))
            return await self._full_distribution(ctx, task, f"The task:\n{seen}", tried=False)
        text = clip(describe_task(task), prompt_limit(ctx))
        try:
            plan = await ask_text(ctx, "plan", render(self.plan_prompt, task=text))
        except Mistake:
            plan = "none could be made"
        return await self._distribution(ctx, task, f"Task: {text}\nA plan for it: {clip(plan, prompt_limit(ctx))}")

    async def _react(self, ctx: LearnerContext, task: Task) -> list[float]:
        is_short = self._is_short(ctx)
        try:
            # A strong model's own try would say little of how hard the task is for a weaker agent.
            answer = await settle(self.explorer.solve(ctx if is_short else ctx.fork(role="agent"), task))
        except Mistake as mistake:
            answer = mistake.answer
        tried = Attempt(task.key, answer, steps=tuple(ctx.steps))
        if not is_short:
            seen = describe_attempt_in_full(task, tried, 2 * prompt_limit(ctx))
            return await self._full_distribution(ctx, task, seen, tried=True)
        return await self._distribution(ctx, task, describe_attempt(task, tried, min(prompt_limit(ctx), 6000)))

    async def _distribution(self, ctx: LearnerContext, task: Task, seen: str) -> list[float]:
        prompt = render(self.rate_prompt, seen=seen, levels=self.levels, label=_label(task))
        try:
            return distribution(await ask_for(ctx, Estimate, prompt), self.levels)
        except Mistake:
            return [1 / self.levels] * self.levels

    async def _full_distribution(self, ctx: LearnerContext, task: Task, seen: str, tried: bool) -> list[float]:
        shown = {"agent": describe_agent(ctx), "seen": seen, "tried": tried, "label": _label(task)}
        try:
            rating = await ask_for(ctx, Rating, render(self.full_prompt, **shown, levels=self.levels))
        except Mistake:
            return [1 / self.levels] * self.levels
        return normalised(rating.chances, self.levels)

    def _is_short(self, ctx: LearnerContext) -> bool:
        return use_short_form(ctx, self.plan_prompt, self.rate_prompt)


def _label(task: Task) -> str:
    label = next((value for key, value in task.metadata.items() if key.lower() in ("level", "difficulty")), None)
    return clip(str(label), 50) if label else ""
