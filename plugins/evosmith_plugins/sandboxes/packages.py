"""What sandboxed code can import from this installation of Python."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path


def availability(packages: Sequence[str]) -> str:
    """The sentence that tells a model what it can import."""
    if not packages:
        return "Only the standard library is available."
    return f"Only the standard library and these packages are available: {', '.join(packages)}."


def python_version() -> str:
    """This Python's version, without the patch level: an update that only mends bugs should not cost a run."""
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def scripts(python: str, paths: Iterable[Path]) -> dict[str, str]:
    """Shell scripts, by name, that start `python` and the commands of the packages whose files are `paths`."""
    found = dict.fromkeys(("python", "python3"), f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
    for path in sorted(path for path in paths if path.suffix == ".dist-info"):
        for entry in Distribution.at(path).entry_points.select(group="console_scripts"):
            function = f"pkgutil.resolve_name('{entry.module}:{entry.attr}')"
            found[entry.name] = f"#!{python}\nimport pkgutil, sys\nsys.exit({function}())\n"
    return found


def installed_paths(packages: Sequence[str]) -> set[Path]:
    """The top-level files and folders of `packages` in this environment, and of all that they require."""
    from packaging.requirements import Requirement

    paths: set[Path] = set()
    wanted = [Requirement(package) for package in packages]
    seen: set[Requirement] = set()
    while wanted:
        requirement = wanted.pop(0)
        if requirement in seen:
            continue
        seen.add(requirement)
        try:
            found = distribution(requirement.name)
        except PackageNotFoundError:
            raise ValueError(
                f"packages: {requirement.name} is not installed. Run `pip install {requirement}`."
            ) from None
        if not requirement.specifier.contains(found.version, prereleases=True):
            raise ValueError(f"packages: {requirement} is wanted, but {found.version} is installed. Install that.")
        tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
        paths |= {Path(str(found.locate_file(top))) for top in tops}
        for needed in map(Requirement, found.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *requirement.extras)):
                wanted.append(needed)
    return paths
