"""One harness on the mock's tasks. The last line printed holds the seconds, from after its imports, and the score.

python agents.py HARNESS URL TASKS AT_ONCE
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

harness, url, tasks, at_once = *sys.argv[1:3], *map(int, sys.argv[3:5])
PROMPT = "Repeat the number {}."


def in_threads(solve):
    def run():
        with ThreadPoolExecutor(at_once) as threads:
            return sum(threads.map(lambda n: str(solve(PROMPT.format(n))).strip() == str(n), range(tasks))) / tasks

    return run


def smolagents():
    import openai.resources.chat  # noqa: F401
    from smolagents import CodeAgent, OpenAIServerModel

    model = OpenAIServerModel("smolagents", api_base=url, api_key="none")
    return in_threads(lambda task: CodeAgent([], model, verbosity_level=-1).run(task))


def mini():
    os.environ |= {"MSWEA_SILENT_STARTUP": "1", "MSWEA_GLOBAL_CONFIG_DIR": ".", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    import yaml
    from minisweagent import package_dir
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.environments.local import LocalEnvironment
    from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

    config = yaml.safe_load((package_dir / "config" / "mini_textbased.yaml").read_text())
    served = {"model_name": "openai/mini", "model_kwargs": {"api_base": url, "api_key": "none"}}

    def solve(task):
        model = LitellmTextbasedModel(**config["model"] | served, cost_tracking="ignore_errors")
        return DefaultAgent(model, LocalEnvironment(), **config["agent"]).run(task)["submission"]

    return in_threads(solve)


def inspect():
    os.environ |= {"MOCK_API_KEY": "none", "MOCK_BASE_URL": url}
    import inspect_ai
    import openai.resources.chat  # noqa: F401
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import match
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import tool
    from inspect_ai.util import sandbox

    @tool
    def python():  # Its own goes through a login shell, whose profile can cost more than all the rest.
        async def execute(code: str):
            """Runs Python.

            Args:
                code: The program.
            """
            return (await sandbox().exec([sys.executable, "-S", "-c", code])).stdout

        return execute

    def run():
        samples = [Sample(PROMPT.format(n), target=str(n)) for n in range(tasks)]
        task = inspect_ai.Task(samples, solver=[use_tools(python()), generate()], scorer=match(), sandbox="local")
        (log,) = inspect_ai.eval(task, model="openai-api/mock/inspect", max_connections=at_once, display="none")
        return log.results.scores[0].metrics["accuracy"].value

    return run


def ours(use, name, seeds=1, **keys):
    import aiohttp  # noqa: F401
    import duckdb  # noqa: F401

    import evosmith
    from evosmith_plugins.models.providers import import_litellm

    evosmith.Registry()
    if use == "litellm":
        import_litellm()
        import openai.resources.chat  # noqa: F401

    def run():
        rows = ({"question": PROMPT.format(n), "answer": n, "split": "test"} for n in range(tasks // seeds))
        model = {"use": use, "name": name, "api_base": url}
        config = {"preset": "baseline", "sandbox": "bubblewrap", "concurrency": at_once, "seeds": [*range(seeds)]}
        summary = evosmith.run(config | keys, tasks=rows, model=model)
        assert summary.usage.calls == tasks * (1 if name == "brief" else 3)
        return summary.test.after

    return run


run = {
    "smolagents": smolagents,
    "mini-swe-agent": mini,
    "Inspect AI": inspect,
    "Evosmith, openai": lambda: ours("openai", "evosmith"),
    "Evosmith, litellm": lambda: ours("litellm", "openai/evosmith"),
    "Evosmith, ten seeds": lambda: ours("openai", "brief", seeds=10),
    "Evosmith, ray": lambda: ours("openai", "evosmith", executor="ray"),
}[harness]()
started, cpu = time.perf_counter(), time.process_time()
score = run()
seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print("\n" + json.dumps({"seconds": seconds, "cpu": cpu, "score": score, "mb": round(peak * 1024 / 1e6)}))
