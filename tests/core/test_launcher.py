"""The `evosmith` program's help is quick, and never out of date."""

import os
import subprocess
import sys
from pathlib import Path

PLUGIN = '''
from evosmith import hookimpl

class Greet:
    """{}"""

    def configure(self, parser): pass

@hookimpl
def evosmith_commands():
    return {{"greet": Greet}}
'''


def launch(*words):
    """The page, and the packages that were imported for it."""
    own = {"XDG_CACHE_HOME": os.path.abspath("cache"), "PYTHONPATH": "site", "PYTHONPROFILEIMPORTTIME": "1"}
    program = Path(sys.executable).with_name("evosmith")
    done = subprocess.run([program, *words], env=os.environ | own, capture_output=True, text=True, check=True)
    return done.stdout, {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_a_help_page_is_kept_until_a_plugin_is_installed_or_edited():
    Path("site").mkdir()
    (page, first), (again, second) = launch("--help"), launch("--help")
    assert page == again
    assert "evosmith" in first - second
    assert not first & {"torch", "litellm", "jnius", "ray", "duckdb", "numpy", "aiohttp"}

    Path("site/greeting-1.dist-info").mkdir()
    Path("site/greeting-1.dist-info/METADATA").write_text("Name: greeting\nVersion: 1")
    Path("site/greeting-1.dist-info/entry_points.txt").write_text("[evosmith]\ngreeting = greeting")
    for text in ("Says hello.", "Says good morning."):
        Path("site/greeting.py").write_text(PLUGIN.format(text))
        assert text in launch("--help")[0]
