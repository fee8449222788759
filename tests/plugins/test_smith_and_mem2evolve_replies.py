"""SMITH and Mem²Evolve read what a strong model really writes. The replies are model-written, and so are the tasks."""

import json
from itertools import cycle
from pathlib import Path

import evosmith
from evosmith.testing import Scripted
from support import everything_in, final_library, final_notes, refusals, rounds, write_tasks

REPLIES = json.loads((Path(__file__).parent / "fixtures" / "smith_and_mem2evolve.json").read_text(encoding="utf-8"))


def replay(preset, question, answer, **keys):
    replies = {opening: cycle(texts) for opening, texts in REPLIES[preset].items()}

    def script(request):
        if "(test)" in everything_in(request):
            return "Final answer: not part of the record"
        return next(
            next(texts) for opening, texts in replies.items() if request.messages[0].content.startswith(opening)
        )

    rows = [{"question": f"{question} ({split})", "answer": answer, "split": split} for split in ("train", "test")]
    tasks = {"files": [write_tasks(rows)]}
    model = Scripted(script, prompts="full", context_tokens=100_000)
    settings = {"preset": preset, "tasks": tasks, "model": model, "memory": "keyword", "sandbox": "unconfined"}
    evosmith.run(settings, set=keys)
    assert refusals() == ""
    return final_library()


def test_smith_keeps_the_developers_function_and_a_plan_and_an_episode_that_call_it():
    question = "Tarn Freight rounds weights up, and charges 2.35 euros a kilogram. What does a parcel of 8.2 kg cost?"
    library = replay("smith", question, "21.15", ablate=["one_path", "no_demonstrations"])
    assert {asset.kind: asset.uses for asset in library} == {
        "tool": (),
        "plan": ("tarn_freight_parcel_charge",),
        "episode": ("tarn_freight_parcel_charge",),
    }
    assert "final_answer" not in library["tarn_freight_parcel_charge"].code
    (difficulty,) = final_notes()["curriculum"]["difficulty"].values()
    assert round(difficulty, 2) == 1.16


def test_mem2evolve_makes_and_tests_a_tool_and_an_expert_for_each_sub_task():
    question = "A shop sends a parcel of 2.2 kg each working day from 3 to 21 March 2025. What does it pay?"
    library = replay("mem2evolve", question, "187.50", **{"learners.mem2evolve.tools.writer.tests": 2})
    assert sorted(asset.uses for asset in library if asset.kind == "expert") == [
        ("count_working_days",),
        ("tarn_freight_parcel_price",),
    ]
    assert [len(asset.data["use_cases"]) for asset in library if asset.kind.endswith("experience")] == [3, 3]
    assert rounds()[0].measures.items() >= {"tools_tested": 2, "first_pass_rate": 1, "judge_agreed": 1}.items()
