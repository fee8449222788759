"""Runs a kind's checks on a component, inside a real run."""

import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from tempfile import TemporaryDirectory
from typing import Any

from attrs import frozen

from evosmith.api.runs import run as start_run
from evosmith.config.registry import Registry
from evosmith.config.setup import started
from evosmith.engine.learner_context import LearnerContext
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import nearest
from evosmith.spec.library import Bundle, Library
from evosmith.spec.values import Result
from evosmith.testing import confinement
from evosmith.testing.expectations import EXPECTED, Sample
from evosmith.testing.scripted import Scripted, improvise


@frozen
class Check:
    """One expectation of a kind of component. Call it, and it raises `AssertionError` if that does not hold."""

    kind: str
    _expectation: Callable[[Any, LearnerContext], Any]
    _plugins: tuple[object, ...] = ()

    @property
    def __name__(self) -> str:  # pytest takes this as the test's id.
        return self._expectation.__name__

    def __call__(self, component: object, **config: object) -> None:
        """`component` is an object, or as a config names it. `config` holds further keys for the run around it."""
        outcomes: list[Exception | None] = []
        check = self

        class Inspector:
            async def learn(
                self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
            ) -> Sequence[Bundle]:
                try:
                    await check._inspect(ctx, component)
                except Exception as error:
                    outcomes.append(error)
                else:
                    outcomes.append(None)
                return ()

        keys = {"preset": "baseline", "model": Scripted(improvise), "sandbox": "monty", "tasks": Sample()}
        keys |= {"library": [Sample()], "scheduler": _Once(), "learners": [Inspector()], **config}
        with TemporaryDirectory() as store:
            start_run(keys, store=store, plugins=self._plugins)
        assert outcomes, "no attempt was scored, so nothing was checked"
        failures = [outcome for outcome in outcomes if outcome is not None]
        if failures:
            raise failures[0]

    async def _inspect(self, ctx: LearnerContext, component: object) -> None:
        engine = ctx._engine
        (protocol,) = (kind.protocol for kind in engine.builder.registry.kinds.values() if kind.name == self.kind)
        builder = engine.builder.sibling()
        built = builder.build(protocol, component, self.kind)
        fresh = [part for part in builder.components if not any(part is old for old in engine.builder.components)]
        async with started(fresh):
            await settle(self._expectation(built, ctx.fork("check")))


class _Once:
    def next(self, ctx: LearnerContext) -> Sequence[Any]:
        return () if ctx.history.rounds else ctx.train


def conformance(kind: str, plugins: Iterable[object] = ()) -> list[Check]:
    """What the engine relies on in a component of this kind. `plugins` are any that are not installed."""
    plugins = tuple(plugins)
    kinds = {found.name: found for found in Registry(plugins).kinds.values()}
    if kind not in kinds:
        raise ValueError(f"There is no kind {kind!r}. {nearest(kind, kinds)}")
    expectations = (
        is_documented_and_can_be_recorded,
        *(confinement.CHECKS if kind == "sandbox" else EXPECTED.get(kind, ())),
        *kinds[kind].checks,
    )
    return [Check(kind, expectation, plugins) for expectation in expectations]


def is_documented_and_can_be_recorded(component: object, ctx: LearnerContext) -> None:
    assert inspect.getdoc(component) or getattr(component, "description", ""), "give it a docstring: users see it"
    json.dumps(ctx._engine.builder.describer.describe(component))
