"""A command starts quickly, because it imports only what it uses."""

import subprocess
import sys

HEAVY = {
    *("aiohttp", "bm25s", "datasets", "duckdb", "jinja2", "litellm", "matplotlib", "mcp", "numpy", "openpyxl"),
    *("pandas", "PIL", "pyarrow", "ray", "rich", "scipy", "sqlglot", "sympy", "torch", "transformers", "yaml"),
}


def imported_by(code):
    program = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {code}"
    return set(
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr.split()
    )


def test_help_imports_no_heavy_package_and_no_method():
    modules = imported_by("from evosmith.api.cli import main; main(['--help'])")
    assert "evosmith_plugins.methods.smith" in modules
    assert modules & HEAVY == set()
    assert [name for name in modules if name.startswith("evosmith_plugins.methods.") and name.count(".") > 2] == []


def test_finding_every_component_imports_no_heavy_package():
    modules = imported_by("import evosmith; evosmith.Registry()")
    assert "evosmith_plugins.methods.smith.workflow" in modules
    assert modules & HEAVY == set()
