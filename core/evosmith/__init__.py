"""Evosmith makes an LLM agent better at a set of tasks, and shows whether that really helped.

The names here and in `evosmith.testing` are the public surface. The modules behind them are not.
"""

from evosmith.api import load_tasks, resume, run, solve
from evosmith.archive import Archive, list_runs, open_run
from evosmith.concurrency import MaybeAsync, settle, together
from evosmith.config import Budget, Config
from evosmith.context import Context
from evosmith.errors import ConfigError, EvosmithError, Mistake, Outage, Stopped, nearest
from evosmith.events import AttemptJudged, Event, ModelCalled, ProposalDecided, RoundClosed, RunStarted, StageStarted
from evosmith.history import Decision, Epitaph, History, Outcome, Proposal, Round
from evosmith.hooks import Kind, Offer, hookimpl, hookspec
from evosmith.library import Asset, Bundle, Edit, Example, Hit, Library
from evosmith.protocols import (
    Command,
    Executor,
    Gate,
    HostFunctions,
    Judge,
    Learner,
    Lineage,
    Loader,
    Memory,
    Model,
    Mutator,
    Planner,
    Sandbox,
    Scheduler,
    Selector,
    Session,
    Source,
    Toolkit,
)
from evosmith.registry import Registry
from evosmith.serialise import digest, to_data
from evosmith.settings import parse_assignment
from evosmith.summary import Scores, Summary, summarise
from evosmith.values import (
    Attempt,
    Dataset,
    Limits,
    Message,
    Observation,
    Reply,
    Request,
    Result,
    Step,
    Task,
    Usage,
    Verdict,
    mean_score,
)
from evosmith.workspace import Workspace

__all__ = [
    "Archive",
    "Asset",
    "Attempt",
    "AttemptJudged",
    "Budget",
    "Bundle",
    "Command",
    "Config",
    "ConfigError",
    "Context",
    "Dataset",
    "Decision",
    "Edit",
    "Epitaph",
    "Event",
    "EvosmithError",
    "Example",
    "Executor",
    "Gate",
    "History",
    "Hit",
    "HostFunctions",
    "Judge",
    "Kind",
    "Learner",
    "Library",
    "Limits",
    "Lineage",
    "Loader",
    "MaybeAsync",
    "Memory",
    "Message",
    "Mistake",
    "Model",
    "ModelCalled",
    "Mutator",
    "Observation",
    "Offer",
    "Outage",
    "Outcome",
    "Planner",
    "Proposal",
    "ProposalDecided",
    "Registry",
    "Reply",
    "Request",
    "Result",
    "Round",
    "RoundClosed",
    "RunStarted",
    "Sandbox",
    "Scheduler",
    "Scores",
    "Selector",
    "Session",
    "Source",
    "StageStarted",
    "Step",
    "Stopped",
    "Summary",
    "Task",
    "Toolkit",
    "Usage",
    "Verdict",
    "Workspace",
    "digest",
    "hookimpl",
    "hookspec",
    "list_runs",
    "load_tasks",
    "mean_score",
    "nearest",
    "open_run",
    "parse_assignment",
    "resume",
    "run",
    "settle",
    "solve",
    "summarise",
    "to_data",
    "together",
]
