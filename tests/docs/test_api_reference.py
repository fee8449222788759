"""The public surface is documented, and is all that the kit's users need."""

import subprocess
import sys
from pathlib import Path

from api_reference import api_page, undocumented


def test_the_api_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/api.md").read_text() == api_page(), "run `make docs`"


def test_every_public_name_has_a_docstring():
    assert undocumented() == []


def test_importing_the_kit_loads_no_package_beyond_the_cores():
    script = """
import sys, evosmith
before = set(sys.modules)
import evosmith_kit
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["evosmith_kit"]
