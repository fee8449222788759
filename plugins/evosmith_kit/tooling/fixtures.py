"""The files that a tool's tests find in their working folder.

They are among the asset's files, under `tests/`. Tests that were written together have a folder of their own there,
which their first line names, so that an old test and a new one can each have a `data.csv`.
"""

import re
from collections.abc import Mapping, Sequence

from attrs import evolve

from evosmith import Asset, digest

_HEADING = re.compile(r"# Its files are in (tests/set-\w+/)\n")


def fixtures_of(asset: Asset, test: str) -> dict[str, bytes]:
    """The files for one of the asset's tests, by their paths in its working folder."""
    if heading := _HEADING.match(test):
        return {
            path.removeprefix(heading[1]): data for path, data in asset.files.items() if path.startswith(heading[1])
        }
    shared = [path for path in asset.files if path.startswith("tests/") and not path.startswith("tests/set-")]
    return {path.removeprefix("tests/"): asset.files[path] for path in shared}


def with_new_tests(asset: Asset, tests: Sequence[str], fixtures: Mapping[str, bytes]) -> Asset:
    """The asset with `tests`, which read `fixtures`, before those that it had."""
    if fixtures:
        folder = f"tests/set-{digest(sorted(fixtures.items()))[:8]}/"
        tests = [f"# Its files are in {folder}\n{test}" for test in tests]
        asset = evolve(asset, files=asset.files | {folder + path: data for path, data in fixtures.items()})
    return with_only_tests(asset, [*tests, *asset.tests])


def with_only_tests(asset: Asset, tests: Sequence[str]) -> Asset:
    """The asset with these tests, and without the fixtures of any others."""
    folders = tuple(heading[1] for test in tests if (heading := _HEADING.match(test)))
    kept = [path for path in asset.files if not path.startswith("tests/set-") or path.startswith(folders)]
    return evolve(asset, tests=tuple(dict.fromkeys(tests)), files={path: asset.files[path] for path in kept})
