import io
import zipfile
from datetime import date

import docx
import pptx
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from msoffcrypto.format.ooxml import OOXMLFile

import evosmith
from evosmith import Mistake, Task
from evosmith.testing import Scripted
from evosmith_plugins.toolkits.paging import paginate
from support import ask_sql, everything_in, fenced


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def word_file():
    document = docx.Document()
    document.add_heading("Lease")
    document.add_paragraph("The rent is 1250 €.")
    return saved(document)


def workbook(fill):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        fill(book)
    return data.getvalue()


def locked(data):
    OOXMLFile(io.BytesIO(data)).encrypt("secret", encrypted := io.BytesIO())
    return encrypted.getvalue()


def requests_for(files, *replies, **keys):
    model = Scripted(lambda request: replies[len(request.messages) // 2 - 1])
    evosmith.solve(Task("t", "Go.", files), model=model, set={"sandbox": "monty"} | keys, store=None)
    return model.requests


@pytest.fixture
def read(calls):
    return lambda name, data: calls("read_file", (name,), files={name: data})[0]


def test_a_pdf_keeps_its_page_numbers_and_a_scanned_page_costs_only_itself(read, pdf):
    assert read("Report.PDF", pdf(None, "Total\n42")) == "## PDF page 1\n\n(no text)\n\n## PDF page 2\n\nTotal\n42"


def test_a_word_file_is_markdown(read):
    assert read("lease.docx", word_file()) == "# Lease\n\nThe rent is 1250 €."


def test_slides_come_with_their_notes(read):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Otters", "Mention the fish."
    found = read("talk.pptx", saved(deck))
    assert "Otters" in found
    assert "Mention the fish." in found


def test_a_workbook_gives_every_sheet_with_its_stored_values(read):
    def fill(book):
        sales = book.add_worksheet("Sales")
        sales.write_row("A1", ["item", "price", "day", "twice"])
        sales.write("A2", "a|b\nc")
        sales.write("B2", 1.23456, book.add_format({"num_format": "0.0"}))
        sales.write("C2", date(2024, 2, 1), book.add_format({"num_format": "mm/dd/yy"}))
        sales.write_formula("D2", "=2*B2", None, 2.46912)
        sales.write_row("A3", ["007", 5])
        sales.set_row(2, options={"hidden": True})
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write("A1", "Paid")

    assert read("sales.xlsx", workbook(fill)).splitlines() == [
        *("## Sales", "", "| item | price | day | twice |", "| --- | --- | --- | --- |"),
        *(r"| a\|b<br>c | 1.23456 | 2024-02-01 | 2.46912 |", "| 007 | 5 |  |  |"),
        *("", "## Notes", "", "| Paid |", "| --- |"),
    ]


@pytest.mark.parametrize(
    ("name", "separator", "encoding"),
    [("a.csv", ",", "utf-8-sig"), ("a.csv", ";", "cp1252"), ("a.tsv", "\t", "utf-16")],
)
def test_a_table_reads_the_same_however_it_was_saved(read, name, separator, encoding):
    data = "item,price\r\ncafé,3\r\n".replace(",", separator).encode(encoding)
    assert read(name, data) == "| item | price |\n| --- | --- |\n| café | 3 |"


def test_a_file_that_cannot_be_read_is_named_with_the_cause(calls, pdf):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(101 * 2**20))

    def corners(book):
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 2)

    cases = {
        "cut.pdf": (pdf("Text.")[:400], "damaged"),
        "cut.docx": (word_file()[:400], "damaged"),
        "empty.xlsx": (b"", "damaged"),
        "locked.pdf": (pdf("Text.", password="secret"), "encrypted"),
        "locked.xlsx": (locked(workbook(corners)), "encrypted"),
        "scan.pdf": (pdf(None), "OCR"),
        "bomb.docx": (bomb.getvalue(), "unpacks to 101 MB"),
        "vast.xlsx": (workbook(corners), "smaller file"),
    }
    found = calls("read_file", *zip(cases), files={name: data for name, (data, _) in cases.items()})
    for (name, (_, cause)), error in zip(cases.items(), found, strict=True):
        assert isinstance(error, Mistake)
        assert str(error).startswith(f"{name} cannot be read")
        assert cause in str(error)


def test_a_wrong_name_or_page_says_what_would_be_right(calls):
    asked = ("b.csv",), ("notes.txt",), ("./a.csv", 0), ("a.csv", "1")
    typo, plain, *pages = map(str, calls("read_file", *asked, files={"a.csv": b"n\n1", "notes.txt": b""}))
    assert "Did you mean 'a.csv'" in typo
    assert "open()" in plain
    assert all("from 1 to 1" in page for page in pages)
    assert len(ask_sql("SELECT * FROM effects WHERE kind = 'document'")) == 1


@given(st.text("ab \n", max_size=200), st.integers(1, 40))
def test_pages_fit_and_lose_nothing(text, chars):
    pages = paginate(text, chars)
    assert "".join(pages) == text
    assert max(map(len, pages)) <= chars


def test_a_printed_page_reaches_the_agent_uncut():
    table = "n,square\n" + "".join(f"{n},{n * n}\n" for n in range(2000))
    _, second = requests_for({"a.csv": table.encode()}, fenced("print(read_file('a.csv', 2))"), "Final answer: 1")
    assert " |\n\n[page=2 of " in second.messages[-1].content
    assert "characters cut" not in second.messages[-1].content


def test_only_a_task_with_a_document_is_told_of_read_file(pdf):
    plain = {"notes.txt": b"Hello."}
    assert requests_for(plain, "1") == requests_for(plain, "1", toolkits=[])
    (told,) = requests_for({"a.pdf": pdf("Text.")}, "1")
    assert "read_file(name" in everything_in(told)
    assert "%PDF" not in everything_in(told)


def test_direct_is_shown_a_documents_text_or_why_there_is_none():
    (request,) = requests_for({"lease.docx": word_file(), "cut.pdf": b"%PDF-1.4"}, "1", planner="direct")
    assert "The rent is 1250 €." in request.messages[-1].content
    assert "cut.pdf cannot be read" in request.messages[-1].content
