"""A tool for semantic memory. It runs in the sandbox."""


def find_lines(path: str, pattern: str, limit: int = 20) -> list[str]:
    """Returns the numbered lines of a text file that match a regular expression."""
    import re
    from pathlib import Path

    lines = enumerate(Path(path).read_text().splitlines(), 1)
    return [f"{number}: {line}" for number, line in lines if re.search(pattern, line)][:limit]
