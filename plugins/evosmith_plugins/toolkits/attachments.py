"""Reading a task's documents, which the standard library in a sandbox cannot."""

from posixpath import normpath

from attrs import frozen

from evosmith import AgentContext, HostFunctions, Mistake, Task, nearest
from evosmith_kit.documents import DOCUMENTS, TABLES, read_document, suffix_of
from evosmith_plugins.toolkits.paging import page_of


@frozen
class Attachments:
    """`read_file`, on the tasks that have a PDF, an Office file or a table. Other tasks' prompts do not change."""

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions:
        readable = [name for name in task.files if suffix_of(name) in DOCUMENTS + TABLES]

        async def read_file(name: str, page: int | None = 1) -> str:
            """The text of one of the task's PDF, Office or table files, in pages. page=None gives all of it."""
            name = normpath(str(name))
            if name not in readable:
                fix = "Use open() for it." if name in task.files else nearest(name, readable)
                raise Mistake(f"{name!r} is not one of the task's PDF, Office or table files. {fix}")
            return page_of(ctx, await read_document(ctx, name, task.files[name]), page)

        return {"read_file": read_file} if readable else {}
