import pytest
from fpdf import FPDF
from PIL import Image

from evosmith import Mistake, Task
from support import inside


@pytest.fixture
def pdf():
    """Writes a PDF with a page for each text. `None` is a scanned page."""

    def write(*pages, password=None):
        document = FPDF()
        document.set_font("helvetica")
        if password:
            document.set_encryption(owner_password=password, user_password=password)
        for text in pages:
            document.add_page()
            if text is None:
                document.image(Image.new("L", (80, 100), 128), 0, 0, 210, 297)
            else:
                document.multi_cell(0, 8, text)
        return bytes(document.output())

    return write


@pytest.fixture
def calls():
    """Calls a toolkit's function in a real run, once for each tuple of arguments. A `Mistake` is returned."""

    def call(name, *arguments, files=None, **keys):
        async def each(ctx):
            function, returned = ctx.functions(Task("t", "Go.", files or {}))[name], []
            for given in arguments:
                try:
                    returned.append(await function(*given))
                except Mistake as mistake:
                    returned.append(mistake)
            return returned

        return inside(each, **keys)

    return call
