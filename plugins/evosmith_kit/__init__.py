"""What components are written with: the built-in ones, and yours.

The names here are the public surface. The modules behind them are not.
"""

from evosmith_kit.agent.briefing import describe_sandbox, opening_messages
from evosmith_kit.agent.direct import Direct
from evosmith_kit.agent.react import React
from evosmith_kit.dialogue.answers import stated_answer
from evosmith_kit.dialogue.asking import CODE_BLOCK, ask_choice, ask_code, ask_for, ask_text
from evosmith_kit.dialogue.code import find_code
from evosmith_kit.dialogue.conversation import example_prompt
from evosmith_kit.dialogue.fitting import (
    asset_tokens,
    clip,
    describe_files,
    describe_task,
    fit_assets,
    fit_turns,
    prompt_limit,
)
from evosmith_kit.dialogue.limits import unless_default
from evosmith_kit.dialogue.replies import read_reply
from evosmith_kit.dialogue.sections import Section, ask_sections
from evosmith_kit.dialogue.templates import render, template, use_short_form
from evosmith_kit.environments import Environment
from evosmith_kit.examples.memory import ExampleMemory
from evosmith_kit.given_assets import as_given, with_given
from evosmith_kit.keywords import cosine, terms
from evosmith_kit.kinds import Embedder, Exporter, Panel, Searcher
from evosmith_kit.learning.attempts import describe_attempt, describe_result, error_lines, working_program
from evosmith_kit.learning.duplicates import asset_content, asset_similarity, edits_to_add
from evosmith_kit.learning.evidence import (
    agent_room,
    clip_all,
    describe_agent,
    describe_asset,
    describe_assets,
    describe_attempt_in_full,
    describe_result_in_full,
    describe_steps,
    fence,
)
from evosmith_kit.learning.memorised import check_not_memorised
from evosmith_kit.learning.outages import evaluate_with_retries, score_with_retries
from evosmith_kit.learning.proposals import PendingEdits, apply_bundles, bundle_from, propose_each, with_cue
from evosmith_kit.learning.requirements import require_code, require_mutators, require_validation
from evosmith_kit.learning.trials import Trial, paired_trial
from evosmith_kit.plots import has_measure, plot_measures
from evosmith_kit.programs import free_names, identifier, parse_python, states_its_answer
from evosmith_kit.tooling.checks import check_edits, first_broken_call, first_failure
from evosmith_kit.tooling.given import read_asset_file, tools_in_sources
from evosmith_kit.tooling.making import extract_function, make_tool, rename_tool
from evosmith_kit.tooling.menu import MutatorMenu
from evosmith_kit.tooling.source_text import rename_in_code
from evosmith_kit.tooling.tools import ToolCode, mentions, tool_named, tools_in
from evosmith_kit.tooling.writer import Repaired, ToolWriter
from evosmith_kit.worlds.episodes import Episode
from evosmith_kit.worlds.memory import EpisodeMemory

__all__ = [  # noqa: RUF022 (grouped by topic)
    # Asking a model
    "ask_choice",
    "ask_code",
    "ask_for",
    "ask_sections",
    "ask_text",
    # Reading a reply
    "CODE_BLOCK",
    "Section",
    "find_code",
    "read_reply",
    "stated_answer",
    # Prompts
    "render",
    "template",
    "unless_default",
    "use_short_form",
    # Fitting a prompt
    "asset_tokens",
    "clip",
    "fit_assets",
    "fit_turns",
    "prompt_limit",
    # Showing what the user gave
    "as_given",
    "with_given",
    # The agent's loop
    "Direct",
    "React",
    "describe_files",
    "describe_sandbox",
    "describe_task",
    "opening_messages",
    # Reading an attempt
    "describe_attempt",
    "describe_result",
    "error_lines",
    "example_prompt",
    "working_program",
    # Evidence for a strong model
    "agent_room",
    "clip_all",
    "describe_agent",
    "describe_asset",
    "describe_assets",
    "describe_attempt_in_full",
    "describe_result_in_full",
    "describe_steps",
    "fence",
    # Proposing changes
    "ExampleMemory",
    "MutatorMenu",
    "PendingEdits",
    "apply_bundles",
    "bundle_from",
    "edits_to_add",
    "propose_each",
    "with_cue",
    # Learning in a world
    "Episode",
    "EpisodeMemory",
    # Making tools
    "Repaired",
    "ToolWriter",
    "extract_function",
    "identifier",
    "make_tool",
    "read_asset_file",
    "rename_in_code",
    "rename_tool",
    "tools_in_sources",
    # Reading tools and code
    "ToolCode",
    "free_names",
    "mentions",
    "parse_python",
    "states_its_answer",
    "tool_named",
    "tools_in",
    # Testing changes
    "Trial",
    "check_edits",
    "check_not_memorised",
    "evaluate_with_retries",
    "first_broken_call",
    "first_failure",
    "paired_trial",
    "score_with_retries",
    # Comparing assets
    "asset_content",
    "asset_similarity",
    "cosine",
    "terms",
    # Refusing a config
    "require_code",
    "require_mutators",
    "require_validation",
    # Further kinds of component
    "Embedder",
    "Environment",
    "Exporter",
    "Panel",
    "Searcher",
    "has_measure",
    "plot_measures",
]
