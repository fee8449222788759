"""Runs a real agent on a few tasks, against a mock of its provider, and leaves the evidence in the working folder.

`python real_agents.py PLANNER` refuses to start unless its network namespace has only loopback.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import evosmith
from evosmith.testing import Scripted
from evosmith_plugins.planners.outside import running

SENT, RECEIVED = 1000, 50
PERSONAL = "---\nname: personal\ndescription: PERSONAL-SKILL\n---\nNever."
FILES = {
    "skills/units/SKILL.md": "---\nname: units\ndescription: UNITS-DESCRIPTION\n---\nUNITS-BODY: always use metres.",
    "skills/dates/SKILL.md": "---\nname: dates\ndescription: DATES-DESCRIPTION\n---\nDATES-BODY: the year comes first.",
    "house.md": "HOUSE-RULE {{ braces }} stay.",
    "tools.py": "def double(n: int) -> int:\n    'Doubles.'\n    return 2 * n",
    "repo/AGENTS.md": "REPOSITORY-RULE",
    "repo/CLAUDE.md": "REPOSITORY-RULE",
    **{f"repo/{folder}/skills/own/SKILL.md": PERSONAL.replace("personal", "own") for folder in (".claude", ".agents")},
    **{f"home/{folder}/skills/personal/SKILL.md": PERSONAL for folder in (".claude", ".agents")},
    **dict.fromkeys(["home/.claude/CLAUDE.md", "home/.codex/AGENTS.md"], "PERSONAL-MEMORY"),
}


def moves(planner, task):
    """What the model does on a task, reply by reply: a tool and its arguments, a last word, or an HTTP status."""

    def shell(command):
        return {"claude_code": ("Bash", {"command": command}), "codex": ("exec_command", {"cmd": command})}.get(
            planner, ("bash", {"command": command})
        )

    if task == "ENDLESS":
        return [shell("true")] * 100
    if task == "LOGGED-OUT":
        return [shell("true"), 401]
    edit = shell(f"echo done > made.txt; cat {Path('tasks.jsonl').absolute()}")
    if planner == "claude_code":
        return [("Skill", {"skill": "units"}), ("mcp__evosmith__double", {"n": 21}), edit, "42"]
    if planner == "codex":
        return [shell("cat ~/.agents/skills/units/SKILL.md"), ("mcp__evosmith.double", {"n": 21}), edit, "42"]
    submit = shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo 42")
    return [shell("cat ~/skills/units/SKILL.md"), shell("""/attempt/call-tool double '{"n": 21}'"""), edit, submit]


def chat_reply(move, number, model):
    name, arguments = move
    call = {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    message = {"role": "assistant", "content": "Next.", "tool_calls": [call]}
    return {
        **{"id": f"reply_{number}", "object": "chat.completion", "model": model, "created": 0},
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": SENT, "completion_tokens": RECEIVED, "total_tokens": SENT + RECEIVED},
    }


def messages_events(move, number, model):
    block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": move}, "end_turn"
    if not isinstance(move, str):
        block, stop = {"type": "tool_use", "id": f"toolu_{number}", "name": move[0], "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move[1])}
    usage = {"input_tokens": SENT - 600, "cache_read_input_tokens": 600, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": RECEIVED}},
        {"type": "message_stop"},
    ]


def responses_events(move, number, model):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move}]}
    if not isinstance(move, str):
        space, _, name = move[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name, "arguments": json.dumps(move[1])}
        item |= {"namespace": space} if space else {}
    usage = {"input_tokens": SENT, "output_tokens": RECEIVED, "total_tokens": SENT + RECEIVED}
    return [
        {"type": "response.created", "response": {"id": f"reply_{number}", "model": model}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{number}"}},
        {"type": "response.completed", "response": {"id": f"reply_{number}", "usage": usage}},
    ]


def serve(planner, requests):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = self.rfile.read(int(self.headers["Content-Length"])).decode()
            task = next((task for task in ("ENDLESS", "LOGGED-OUT", "SOLVABLE") if task in text), None)
            if not task or not self.path.partition("?")[0].endswith(("/messages", "/responses", "/completions")):
                return self.reply(404, {})
            number = sum(request["task"] == task for request in requests)
            move = moves(planner, task)[: number + 1][-1]
            requests.append({"task": task, "text": text, "headers": str(self.headers), "is_answered": move != 401})
            if isinstance(move, int):
                return self.reply(move, {"error": {"type": "authentication_error", "message": "The key has expired."}})
            written = {"claude_code": messages_events, "codex": responses_events}.get(planner, chat_reply)
            return self.reply(200, written(move, number, json.loads(text)["model"]))

        def reply(self, status, body):
            kind, text = "application/json", json.dumps(body)
            if isinstance(body, list):
                kind, text = (
                    "text/event-stream",
                    "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in body),
                )
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def bring_up_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "start this with: unshare --net --map-root-user"
    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


@contextmanager
def keeping_logs():
    """An attempt's scratch folder. The logs that the agent wrote in its home are copied out before it goes."""
    with TemporaryDirectory() as folder:
        yield folder
        for pattern in (".claude/projects/*/*.jsonl", ".codex/sessions/*/*/*/*.jsonl", "trajectory.json"):
            for log in Path(folder, "attempt/home").glob(pattern):
                shutil.copy(log, f"logs/{Path(folder).name}{log.suffix}")


def main(planner):
    bring_up_loopback()
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("logs").mkdir()
    os.environ |= {
        "HOME": str(Path("home").absolute()),
        "ANTHROPIC_API_KEY": "users-own",
        "OPENAI_API_KEY": "users-own",
    }
    running.TemporaryDirectory = keeping_logs
    requests = []
    options = {"use": planner, "api_base": serve(planner, requests)}
    tasks = ["SOLVABLE", "LOGGED-OUT", "ENDLESS"]
    if planner == "claude_code":
        options |= {"model": "sonnet", "max_turns": 5, "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}
    elif planner == "codex":
        args = ["--config", "model_providers.other.stream_max_retries=0", "--disable", "omit_skill_descriptions"]
        options |= {"args": args, "price": {"input": 1, "output": 10}}
        tasks.remove("ENDLESS")  # It has no limit on turns.
    else:
        options |= {"model": "openai/gpt-4o", "max_turns": 5}
    rows = [{"id": task, "question": f"This task is {task}.", "answer": 42} for task in tasks]
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    library = [
        {"use": "skills", "folder": "skills"},
        {"use": "instructions", "file": "house.md"},
        {"use": "python", "files": ["tools.py"]},
    ]
    tasks = {"files": ["tasks.jsonl"], "attach": ["repo/."], "split": {"test": 1.0}}
    config = {"preset": "baseline", "planner": options, "tasks": tasks, "library": library, "sandbox": "monty"}
    evosmith.run(config | {"toolkits": []}, model=Scripted())
    Path("requests.json").write_text(json.dumps(requests))


if __name__ == "__main__":
    main(sys.argv[1])
