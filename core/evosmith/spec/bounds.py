"""Limits on what comes in, set well above real use. `docs/reliability.md` lists them all."""

MOST_TASK_CHARS = 10_000_000
MOST_REPLY_CHARS = 1_000_000
MOST_CONFIG_BYTES = 10 * 2**20
MOST_LEVELS = 64
MOST_HOST_CALLS = 10_000
MOST_HOST_CALL_CHARS = 32_000_000


def too_deep(value: object) -> bool:
    """Whether lists and tables nest further than what reads and stores them can be trusted to recurse."""
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        nested = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not nested:
            return False
        level = [inner for item in nested.values() for inner in (item.values() if isinstance(item, dict) else item)]
    return True
