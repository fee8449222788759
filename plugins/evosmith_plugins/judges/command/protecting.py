"""The files on which a test command runs: the agent's work, and the tests as their author wrote them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from evosmith import Folder

PROTECTED = (
    *("test", "tests", "test_*.py", "*_test.py"),
    # What configures Python's test runners, or would be loaded in their place.
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg"),
    *("pyproject.toml", "pytest", "pytest.py", "_pytest", "_pytest.py", "pluggy", "pluggy.py", "unittest"),
    *("unittest.py", "sitecustomize.py", "usercustomize.py", "*.dist-info", "*.egg-info", "__pycache__"),
)


def protected_names(given: Folder, files: Folder, tests: Folder, protected: Sequence[str]) -> list[str]:
    """Those of `files` that are the judge's, are in a folder of the judge's that is not `given`, or are `protected`."""
    own = {name for name, file in tests.entries.items() if file.kind == "folder"}
    own -= {path for name in given.entries for path in _paths_to(name)}

    def is_protected(path: str) -> bool:
        last_part = path.rpartition("/")[2]
        return path in own or any(fnmatchcase(path if "/" in pattern else last_part, pattern) for pattern in protected)

    return [name for name in files.entries if name in tests or any(map(is_protected, _paths_to(name)))]


def _paths_to(name: str) -> list[str]:
    """`a/b` gives `a` and `a/b`."""
    parts = name.split("/")
    return ["/".join(parts[: end + 1]) for end in range(len(parts))]
