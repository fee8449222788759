"""Keeps prompts inside a model's context."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from evosmith import AgentContext, Asset, Message, Task, ToolSpec
from evosmith_kit.dialogue.previews import name_and_size, outline, preview

# Fewer than prose has, because code and data take more tokens, and a tokeniser is not always at hand.
BYTES_PER_TOKEN = 3
IMAGE_TOKENS = 1600  # Providers differ. This is about what a full-sized image costs.
MOST_PREVIEWS = 5
MOST_FILES = 20


def count_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 4


def size(messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> int:
    """The tokens in a conversation, with its images and tool calls, and in the `tools` that are offered with it."""
    texts = [message.transcript + str(message.echo or "") for message in messages]
    texts += [f"{tool.name} {tool.description} {tool.parameters}" for tool in tools]
    return sum(map(count_tokens, texts)) + IMAGE_TOKENS * sum(len(message.images) for message in messages)


def prompt_limit(ctx: AgentContext, role: str | None = None) -> int:
    """How many tokens a prompt for `role`'s model may have. A quarter of its context is left for the reply.

    A token is counted as three characters, so `clip(text, prompt_limit(ctx))` fills a third of the prompt.
    """
    return ctx.model(role).context_tokens * 3 // 4


def clip(text: str, chars: int) -> str:
    """`text` in about `chars` characters, with its middle cut out if need be. The end is where errors are."""
    if len(text) <= chars:
        return text
    half = max(chars // 2 - 15, 1)
    return f"{text[:half]}\n[{len(text) - 2 * half} characters cut]\n{text[-half:]}"


def describe_task(task: Task, chars: int = 300) -> str:
    """The task's text, with any earlier turns, and the start of each of its files."""
    return f"{task.transcript}\n\n{describe_files(task, chars)}".strip()


def describe_files(task: Task, chars: int = 300) -> str:
    """The start of each of a task's text files, and a database's schema. Of many files, only names and sizes."""
    names = list(task.files)
    if len(names) > MOST_FILES and any("/" in name for name in names):
        return outline(names, 2 * MOST_FILES)
    parts = []
    for name in names[:MOST_FILES]:
        file = task.files.entries[name]
        parts.append(preview(name, file, chars) if len(names) <= MOST_PREVIEWS else name_and_size(name, file))
    if len(names) > MOST_FILES:
        parts.append(f"There are {len(names) - MOST_FILES} more files.")
    return "\n\n".join(parts)


def fit_turns(opening: Sequence[Message], turns: Sequence[Message], limit: int) -> list[Message]:
    """`opening`, then as many of the latest pairs of `turns` as fit in `limit` tokens.

    The last pair is always there, cut down if need be.
    """
    limit -= size(opening)
    kept = list(turns)
    while len(kept) > 2 and size(kept) > limit:
        del kept[:2]
    if size(kept) > limit:
        share = max(limit // 2, 100) * BYTES_PER_TOKEN
        kept = [evolve(message, content=clip(message.content, share)) for message in kept]
    return [*opening, *kept]


def fit_assets(ctx: AgentContext, assets: Iterable[Asset], max_tokens: int) -> list[Asset]:
    """Those of `assets`, in order, that fit in `max_tokens` and in a third of the agent's prompt."""
    left = min(max_tokens, prompt_limit(ctx, "agent") // 3)
    chosen = []
    for asset in assets:
        if (cost := asset_tokens(asset)) <= left:
            left -= cost
            chosen.append(asset)
    return chosen


def asset_tokens(asset: Asset) -> int:
    """About how many tokens the asset takes in the agent's prompt."""
    return count_tokens(asset.text) + sum(
        count_tokens(e.prompt) + count_tokens(e.code or e.answer) for e in asset.examples
    )
