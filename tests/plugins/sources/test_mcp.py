"""The tools of a real MCP server: what the model is told of them, and what their results become."""

import sys
from pathlib import Path

from evosmith import Task
from support import inside

SERVER = '''
from typing import Literal
from mcp.server import MCPServer
from mcp.types import BlobResourceContents, EmbeddedResource, TextResourceContents
from pydantic import BaseModel, Field

server = MCPServer("library")

class Author(BaseModel):
    surname: str = Field(description="Without initials")

class Book(BaseModel):
    title: str
    authors: list[Author]

@server.tool(name="shelve-book")
def shelve(book: Book, floor: Literal["upper", "lower"] | None = None, copies: int = 3) -> str:
    """Shelves a book.

    A copy takes one place.
    """
    return f"{book.authors[0].surname} {floor} {copies}"

@server.tool()
def give(what: str):
    return {
        "words": ["one", "two"],
        "numbers": [1, 2.5],
        "codes": ["007", "12"],
        "rows": [{"a": 1}, {"a": 2}],
        "object": {"a": [1]},
        "nothing": [],
        "text": "[citation needed]",
        "page": EmbeddedResource(type="resource", resource=TextResourceContents(uri="book://1", text="Once")),
        "scan": EmbeddedResource(type="resource", resource=BlobResourceContents(uri="book://2", blob="aGk=")),
    }[what]

@server.tool()
def one_title() -> list[str]:
    return ["Emma"]

server.run()
'''
RESULTS = {
    "shelve_book({'title': 'Emma', 'authors': [{'surname': 'Austen'}]})": "Austen None 3",
    "give('words')": ["one", "two"],
    "give('numbers')": [1, 2.5],
    "give('codes')": ["007", "12"],
    "give('rows')": [{"a": 1}, {"a": 2}],
    "give('object')": {"a": [1]},
    "give('nothing')": [],
    "give('text')": "[citation needed]",
    "give('page')": "Once",
    "give('scan')": {"uri": "book://2", "blob": "aGk="},
    "one_title()": ["Emma"],
}


def test_a_servers_whole_schema_is_shown_and_its_results_are_data():
    async def use(ctx):
        async with ctx.workspace(Task("t", ""), ctx.library) as workspace:
            seen = {call: await workspace.run(call) for call in RESULTS}
        return ctx.library["shelve_book"].text, {call: each.error or each.output for call, each in seen.items()}

    Path("server.py").write_text(SERVER)
    shown, results = inside(use, library=[{"use": "mcp", "command": [sys.executable, "server.py"]}])
    assert results == {call: f"{value!r}\n" for call, value in RESULTS.items()}
    for part in ("A copy takes one place.", '"title"', "surname", "Without initials", '["upper", "lower"]', ": 3"):
        assert part in shown
