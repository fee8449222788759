"""A script that turns one file into text: `converter.py SUFFIX URL < FILE`.

It has a process to itself because the parsers are native code, and a crafted file can make them crash,
or use any amount of time and memory. It imports nothing of Evosmith, so that it starts quickly.
"""

import io
import sys
import zipfile

UNREADABLE = 3  # The exit code when the file is at fault. Standard output then says why.
MEMORY_MB = 1024
MOST_UNPACKED_MB = 100
MOST_CHARS = 10_000_000

_SPREADSHEETS = ("xlsx", "ods")
# The stream in which Office keeps an encrypted file. calamine takes such a workbook for an unknown format.
_LOCKED = "EncryptedPackage".encode("utf-16-le")


class Refused(Exception):
    """Its message follows the file's name and "cannot be read:"."""


def convert(data: bytes, suffix: str, url: str) -> str:
    import anydoc

    if zipfile.is_zipfile(io.BytesIO(data)):
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) >> 20
        if unpacked > MOST_UNPACKED_MB:
            raise Refused(f"it unpacks to {unpacked:,} MB, and the limit is {MOST_UNPACKED_MB} MB. Use a smaller file.")
    form = anydoc.format_from_bytes(data) or anydoc.format_from_extension(suffix.replace(".tsv", ".csv"))
    if form == "pdf":
        return _pdf(data)
    if form in _SPREADSHEETS and _LOCKED not in data:
        return _spreadsheet(data)
    if form:
        return anydoc.to_markdown_bytes(data, form, ocr="reject")  # Its OCR is a hosted service.
    if suffix == ".html":
        return _web_page(data, url)
    raise Refused("it is not a web page, text, a PDF or an Office file.")


def _pdf(data: bytes) -> str:
    """Not by anydoc, which drops a number that stands alone, and refuses a whole file for one scanned page."""
    import pypdfium2

    pages = [page.get_textpage().get_text_bounded().strip() for page in pypdfium2.PdfDocument(data)]
    if not any(pages):
        raise Refused("it holds no text. If it is a scan, run OCR on it, or attach its pages as images.")
    return "\n\n".join(f"## PDF page {n}\n\n{text or '(no text)'}" for n, text in enumerate(pages, 1))


def _spreadsheet(data: bytes) -> str:
    """Not by anydoc, which rounds numbers as they are displayed, and leaves out hidden rows."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    lines = []
    for name in book.sheet_names:
        if rows := [list(map(_cell, row)) for row in book.get_sheet_by_name(name).to_python()]:
            rows.insert(1, ["---"] * len(rows[0]))
            lines += [f"## {name}", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)


def _cell(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)  # A spreadsheet keeps 15 digits.
    return "<br>".join(text.replace("|", r"\|").splitlines())


def _web_page(data: bytes, url: str) -> str:
    import trafilatura

    text = trafilatura.extract(data, url, output_format="markdown", include_links=True, favor_recall=True)
    if not text:
        raise Refused("it has no main text. It may need JavaScript. Try another page.")
    return str(text)


def _reason(error: BaseException) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, MemoryError):
        return f"it needs more than {MEMORY_MB:,} MB of memory. Use a smaller file."
    said = str(error)[:200].rstrip(".")  # The parsers share no error classes, but they do share these words.
    if "limit exceeded" in said.lower():
        return f"it is too large ({said}). Use a smaller file."
    if "password" in said.lower() or "encrypted" in said.lower():
        return "it is encrypted. Use a copy that has no password."
    return f"it is damaged, or is not what its name says ({said}). Use a fresh copy."


def main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_MB << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        text, code = convert(sys.stdin.buffer.read(), *sys.argv[1:]), 0
        if len(text) > MOST_CHARS:
            raise Refused(f"it has more than {MOST_CHARS:,} characters of text. Use a smaller file.")
    except ImportError:  # The installation is at fault, not the file.
        raise
    except BaseException as error:  # A panic in Rust is not an Exception.
        text, code = _reason(error), UNREADABLE
    sys.stdout.buffer.write(text.replace("\r\n", "\n").strip().encode(errors="replace"))
    sys.exit(code)


if __name__ == "__main__":
    main()
