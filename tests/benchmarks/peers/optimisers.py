"""DSPy's optimisers, on the job that `learning.py` sends to standard input. The last line printed is the result."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import dspy
import requests

NEIGHBOURS = 3

job = json.load(sys.stdin)


def post(path, **body):
    return requests.post(f"{job['url']}/{path}", json=body, proxies={"http": None}).json()


class Served(dspy.LM):
    """The embedded model can be held to a schema, which DSPy cannot know from its name."""

    supports_response_schema = True
    supported_params = frozenset({"response_format", "temperature"})


class Write(dspy.Signature):
    """Write a Python program that prints the answer to the task, and nothing else."""

    task: str = dspy.InputField()
    program: dspy.Code["python"] = dspy.OutputField()  # noqa: F821


class Program(dspy.Module):
    """A small model cannot sort words or multiply in its head, so the peers get the same sandbox as Evosmith."""

    def __init__(self):
        self.write = dspy.Predict(Write)

    def forward(self, task):
        seen = post("run", code=self.write(task=task).program.code)
        return dspy.Prediction(answer=seen["output"].strip(), error=seen["error"])


def labeller():
    """The peers are told the labels, which the tasks themselves do not list."""
    labels = ", ".join(job["labels"])
    if job["module"] == "label":
        return dspy.Predict(dspy.Signature("task -> answer", f"Give the one label that fits the task: {labels}."))
    return dspy.Predict(dspy.Signature("task -> answer: list[str]", f"List every label that fits the task: {labels}."))


def as_text(prediction):
    answer = prediction.get("answer")
    return json.dumps(answer) if isinstance(answer, list) else str(answer)


def is_right(example, prediction, trace=None):
    return post("grade", id=example.id, answer=as_text(prediction))


def with_feedback(example, prediction, trace=None, pred_name=None, pred_trace=None):
    right = is_right(example, prediction)
    given = f"The error was {prediction.error}." if prediction.get("error") else f"It gave {prediction.answer!r}."
    told = "The answer is right." if right else f"{given} The right answer is {example.answer!r}."
    return dspy.Prediction(score=float(right), feedback=told)


def examples(family, split):
    chosen = [task for task in job["tasks"] if (task["family"], task["split"]) == (family, split)]
    read = json.loads if job["module"] == "labels" else str  # A list is shown as one, and not as quoted text.
    return [dspy.Example(id=t["id"], task=t["task"], answer=read(t["answer"])).with_inputs("task") for t in chosen]


def optimised(family):
    train, validation = examples(family, "train"), examples(family, "validation")
    if job["method"] == "knn":
        # It shows the neighbours with their answers. Bootstrapping them anew would take four calls for each task.
        embedder = dspy.Embedder(lambda texts: post("embed", texts=texts), caching=False)
        optimiser = dspy.KNNFewShot(NEIGHBOURS, train, embedder, max_bootstrapped_demos=0)
        return optimiser.compile(labeller() if job["labels"] else dspy.Predict("task -> answer"))
    if job["labels"]:
        student = labeller()
    else:
        student = Program() if job["module"] == "program" else dspy.ChainOfThought("task -> answer")
    if job["method"] == "bootstrap":
        # It has no use for a validation set, so it may learn from those tasks too.
        # Where an answer takes work, bare answers would show none.
        optimiser = dspy.BootstrapFewShot(is_right, max_labeled_demos=16 if job["labels"] else 0, max_errors=1000)
        return optimiser.compile(student, trainset=train + validation)
    optimiser = dspy.GEPA(
        with_feedback,
        max_metric_calls=10_000,
        reflection_lm=model.copy(temperature=1.0),
        add_format_failure_as_feedback=True,
        num_threads=8,
        gepa_kwargs={"stop_callbacks": lambda state: sum(post("spent")) >= job["budget"]},
    )
    return optimiser.compile(student, trainset=train, valset=validation)


def tested(family):
    evaluate = dspy.Evaluate(devset=examples(family, "test"), metric=is_right, num_threads=24 // len(families))
    return {example.id: as_text(prediction) for example, prediction, _ in evaluate(programs[family]).results}


served = {"api_base": f"{job['url']}/v1", "api_key": "none", "timeout": 3600}
model = Served("openai/served", model_type="chat", temperature=0.0, cache=False, **served)
# Where no schema holds it, a small model often copies the placeholders of the format. Code is better outside JSON.
is_bare_answer = job["labels"] or job["method"] == "knn"
dspy.configure(lm=model, adapter=dspy.JSONAdapter() if is_bare_answer else dspy.ChatAdapter(), max_errors=1000)
families = sorted({task["family"] for task in job["tasks"]})
with ThreadPoolExecutor(len(families)) as threads:
    programs = dict(zip(families, threads.map(optimised, families), strict=True))
    learning = post("spent")
    answers = {id: answer for found in threads.map(tested, families) for id, answer in found.items()}
read, written = (total - before for total, before in zip(post("spent"), learning, strict=True))
print("\n" + json.dumps({"answers": answers, "learning": sum(learning), "read": read, "written": written}))
