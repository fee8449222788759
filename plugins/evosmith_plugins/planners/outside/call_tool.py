#!/usr/bin/env python3
"""call-tool NAME 'JSON': calls one of an attempt's tools. A copy of this file is given to an agent that has no MCP."""

import json
import os
import sys
from urllib.request import ProxyHandler, Request, build_opener


def main() -> int:
    try:
        name, arguments = sys.argv[1], json.loads(" ".join(sys.argv[2:]) or "{}")
    except (IndexError, ValueError):
        print("""Give the tool's name, and then its arguments as one JSON object: NAME '{"n": 1}'""")
        return 2
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    request = Request(os.environ["EVOSMITH_MCP_URL"], json.dumps(call).encode(), headers)
    with build_opener(ProxyHandler({})).open(request) as response:
        reply = json.load(response)
    if "error" in reply:
        print(reply["error"]["message"])
        return 1
    print("\n".join(part["text"] for part in reply["result"]["content"]))
    return 1 if reply["result"].get("isError") else 0


if __name__ == "__main__":
    sys.exit(main())
