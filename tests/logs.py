"""Model-written logs, in the shapes that Claude Code, Codex, Harbor and Inspect write."""

import json
from pathlib import Path


def write_lines(name, records):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def chat(request, reply, **beside):
    return {"messages": [{"role": "user", "content": request}, {"role": "assistant", "content": reply}], **beside}


def claude(kind, content, **beside):
    return {"type": kind, "sessionId": "s1", "message": {"role": kind, "content": content}, **beside}


def claude_tool(name, arguments, output, is_error=False):
    call = {"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": output, "is_error": is_error}
    return [claude("assistant", [call]), claude("user", [result])]


def codex(outer, kind, **payload):
    return {"timestamp": "2026-03-02T10:00:00.000Z", "type": outer, "payload": {"type": kind, **payload}}


def codex_message(role, text):
    return codex("response_item", "message", role=role, content=[{"type": "output_text", "text": text}])


CLAUDE_SESSION = [
    {"type": "queue-operation", "operation": "dequeue"},
    claude("user", "A note from the program.", isMeta=True),
    claude("user", "<command-name>/model</command-name>\n<command-args></command-args>"),
    claude("user", "<system-reminder>From the program.</system-reminder>Add dayjs.", timestamp="2026-03-01T09:00:00Z"),
    claude("assistant", [{"type": "thinking", "thinking": "Private."}, {"type": "text", "text": "Installing it."}]),
    *claude_tool("Skill", {"skill": "packages"}, "Loaded."),
    *claude_tool("Bash", {"command": "npm install dayjs"}, "npm warn: two lock files", is_error=True),
    claude("user", "Search the repository.", isSidechain=True),
    claude("assistant", [{"type": "text", "text": "Added with npm."}]),
    claude("user", "No, we use pnpm here.", timestamp="2026-03-01T09:05:00Z"),
    *claude_tool(
        "Bash", {"command": "rm -rf ."}, "The user doesn't want to go on. Then the user said:\nJust the lock", True
    ),
    claude("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
]

CODEX_SESSION = [
    codex("session_meta", None, id="c1", base_instructions={"text": "From the program."}),
    codex_message("user", "<environment_context>From the program.</environment_context>"),
    codex_message("user", "Run the tests."),
    codex("event_msg", "item_completed", item={"type": "UserMessage", "content": [{"text": "Run the tests."}]}),
    codex("response_item", "reasoning", encrypted_content="Private."),
    codex("response_item", "function_call", name="shell", call_id="a", arguments='{"cmd": "cat skills/ci/SKILL.md"}'),
    codex("response_item", "custom_tool_call", name="exec", call_id="b", input="pytest"),
    codex("response_item", "custom_tool_call_output", call_id="b", output="Exit code: 2\nNo module named app"),
    codex(
        "response_item", "function_call_output", call_id="a", output='{"output": "# CI", "metadata": {"exit_code": 0}}'
    ),
    codex_message("assistant", "They fail to import."),
    codex("event_msg", "agent_message", message="They fail to import."),
    codex("event_msg", "user_message", message="Use make test."),
    codex_message("assistant", "All pass."),
]

TRAJECTORY = {
    "schema_version": "ATIF-v1.8",
    "steps": [
        {"source": "system", "message": "From the program."},
        {"source": "user", "message": "Count the rows."},
        {
            "source": "agent",
            "message": "Counting.",
            "tool_calls": [{"tool_call_id": "1", "function_name": "bash", "arguments": {"command": "wc -l a.csv"}}],
            "observation": {"results": [{"source_call_id": "1", "content": "8 a.csv"}]},
        },
        {"source": "agent", "message": [{"type": "text", "text": "8"}]},
    ],
}


def inspect_sample(question, answer, target, value):
    messages = [
        {"role": "user", "content": question, "source": "input"},
        {"role": "assistant", "content": "attachment://a"},
    ]
    sample = {"id": 1, "epoch": 1, "input": question, "target": target, "messages": messages}
    return sample | {"scores": {"match": {"value": value}}, "attachments": {"a": answer}}
