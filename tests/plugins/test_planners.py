import pytest

import evosmith
from evosmith import Asset, Example, Reply, Task
from evosmith.testing import Scripted
from evosmith_kit.dialogue.fitting import count_tokens
from support import Teach, config, everything_in, fenced, inside, library_of, number_in

CUE = "Double the number 1."


def attempt(planner, *replies, task="Go.", **options):
    """The model gives the reply that goes with the length of the conversation, and then the last one again."""
    model = Scripted(lambda request: replies[min(len(request.messages) // 2, len(replies)) - 1])
    settings = {"planner": {"use": planner, **options}, "sandbox": "monty"}
    return evosmith.solve(task, model=model, set=settings, store=None), model.requests


@pytest.mark.parametrize(
    "reply", ["42", "Let me think.\nFinal answer: 42", "So:\n**Final Answer:** 42", "The answer is 42."]
)
def test_direct_takes_the_stated_answer(reply):
    assert attempt("direct", reply)[0].answer == "42"


def test_direct_is_shown_the_files_that_it_cannot_open():
    _, (request,) = attempt("direct", "1", task=Task("t", "Sum?", {"a.csv": b"1\n" * 500 + b"777"}))
    assert "777" in request.messages[-1].content


@pytest.mark.parametrize("reply", [fenced("print(6 * 7)"), "print(6 * 7)", fenced("final_answer(6 * 7)")])
def test_a_programs_output_is_its_answer(reply):
    assert attempt("program", reply)[0].answer == "42"


def test_a_program_that_fails_has_no_answer():
    tried, _ = attempt("program", fenced("print(42)\n1 / 0"))
    assert tried.answer is None
    assert "ZeroDivisionError" in tried.error


def test_react_observes_and_keeps_its_variables():
    replies = fenced("x = int(open('n').read())\nprint(x * 2)"), fenced("oops"), fenced("final_answer(x * 7)")
    tried, requests = attempt("react", *replies, task=Task("t", "Go.", {"n": b"6"}))
    assert tried.answer == "42"
    assert "12" in requests[1].messages[-1].content
    assert "NameError" in requests[2].messages[-1].content


INVENTED = f"{fenced('print(6 * 7)')}\nOutput: 999\n{fenced('final_answer(999)')}"


def test_react_shows_the_real_output_and_forgets_an_invented_one():
    tried, requests = attempt("react", INVENTED, fenced("final_answer(42)"))
    assert (tried.answer, "42" in requests[1].messages[-1].content) == ("42", True)
    assert "999" not in everything_in(requests[1])


def test_a_programs_invented_output_is_not_its_answer():
    assert attempt("program", INVENTED)[0].answer == "42"


@pytest.mark.parametrize("planner", ["direct", "program", "react", "best_of"])
def test_every_planner_reads_a_stated_answer_alike(planner):
    assert attempt(planner, "Six sevens.\n\n**Final Answer**\n$\\boxed{42}$\n\nThis answer is exact.")[0].answer == "42"


def test_react_gives_up_on_a_model_that_never_writes_code_and_says_why():
    tried, requests = attempt("react", "I would rather not do that.")
    assert len(requests) == 2
    assert "instruction-tuned" in tried.error


def test_react_stops_repeating_itself_and_answers_with_its_output():
    tried, requests = attempt("react", fenced("print(42)"))
    assert (tried.answer, len(requests)) == ("42", 2)


def test_react_stops_going_round_between_two_errors():
    model = Scripted(lambda _: fenced("1 / 0" if len(model.requests) % 2 else "[][0]"))
    evosmith.solve("Go.", model=model, set={"sandbox": "monty"}, store=None)
    assert len(model.requests) == 4


def test_react_never_runs_code_that_was_cut_off():
    tried, _ = attempt("react", Reply("```python\nfinal_answer(4)", "length"))
    assert "truncated" in tried.error


def test_react_fits_huge_observations_in_the_context():
    model = Scripted(lambda _: fenced(f"print('{len(model.requests)}' * 50_000)"), context_tokens=2000)
    evosmith.solve("Go.", model=model, set={"sandbox": "monty"}, store=None)
    assert len(model.requests) == 12
    assert max(count_tokens(everything_in(request)) for request in model.requests) <= 1500


@pytest.mark.parametrize("planner", ["direct", "program", "react"])
@pytest.mark.parametrize(
    "asset",
    [
        Asset("lesson", "a", text="MAGIC", cue=CUE),
        Asset("episode", "a", examples=(Example("Double 2", "final_answer('MAGIC')", "MAGIC"),), cue=CUE),
        Asset("tool", "a", text="a(): MAGIC", code="def a():\n    return 'MAGIC'", cue=CUE),
        Asset("a kind of its own", "a", text="MAGIC", cue=CUE),
    ],
    ids=lambda asset: asset.kind,
)
def test_every_planner_uses_every_kind_of_asset(planner, asset):
    def script(request):
        answer = number_in(request.messages[-1].content) * (2 if "MAGIC" in everything_in(request) else 1)
        return (
            str(answer)
            if planner == "direct"
            else fenced(f"{'a()' * ('a():' in everything_in(request))}\nfinal_answer({answer})")
        )

    scores = evosmith.run(config(planner=planner, model=Scripted(script), learners=[Teach((asset,))])).test
    assert (scores.before, scores.after) == (0, 1)


def test_a_prompt_stays_in_its_budget_whatever_the_size_of_the_library():
    library = library_of(*(Asset(f"kind{n % 9}", f"l{n}", text=f"Advice {n}. " * 60, cue=CUE) for n in range(300)))
    model = Scripted(context_tokens=2000)
    (result,) = inside(lambda ctx: ctx.evaluate(library, ctx.train), planner="react", model=model)
    assert result.attempt.shown
    assert max(count_tokens(everything_in(request)) for request in model.requests) <= 1000
