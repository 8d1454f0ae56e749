"""The cells of a CSV, TSV or xlsx file, as spreadsheets save them."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hsmap.errors import HsmapError, choices
from hsmap.io.files import read_text

LARGEST = 1 << 30
DELIMITERS = "\t;,|"  # in order of preference, since a file with semicolons has commas in its numbers
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
HEAD = 50


class Sheet(NamedTuple):
    """Stripped cells with no empty rows or columns and no title: `rows[0]` is the header, if there is one."""

    rows: list[list[str]]
    delimiter: str


def read_sheet(path: Path, sheet: str | None = None, key: str | None = None) -> Sheet:
    """Read the cells. A row that has a cell `key` is taken for the header."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise HsmapError(f"{path}: this format is not read. Save it as .xlsx or .csv.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        cells, delimiter = _workbook_rows(path, sheet, key), ""
    else:
        text = read_text(path, LARGEST)
        delimiter = _delimiter(text)
        cells = _text_rows(path, text, delimiter)
    stripped = ([_unguarded(cell.strip()) for cell in row] for row in cells)
    rows = [row for row in stripped if any(row)]
    if not rows:
        raise HsmapError(f"{path} is empty. Check the path.")
    rows = rows[_first_row(rows[:HEAD], key) :]
    for row in rows:
        if delimiter == "," and any(row[len(rows[0]) :]):
            raise HsmapError(
                f"{path}: the row that starts '{','.join(row)[:30]}' has more cells than the header. "
                "Quote values that hold commas, or save the file with semicolons."
            )
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    used = [i for i in range(width) if any(row[i] for row in rows)]
    return Sheet(rows if len(used) == width else [[row[i] for i in used] for row in rows], delimiter)


def write_sheet(path: Path, rows: Iterable[Sequence[str]], delimiter: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)


def guarded(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. `read_sheet` undoes this."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) and len(text) > 1 else text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def _delimiter(text: str) -> str:
    """The delimiter that splits the most lines; a space for columns set apart by blanks."""
    lines = list(itertools.islice((line for line in io.StringIO(text, None) if line.strip()), HEAD))
    lines = [line[:10_000] for line in lines if not line.startswith(("#", "sep="))] or lines

    def splits(delimiter: str) -> int:
        return sum(len(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) > 1 for line in lines)

    scores = {delimiter: splits(delimiter) for delimiter in DELIMITERS}
    # A title with a comma in it must not outvote the semicolons of the table below it.
    best = next(d for d in DELIMITERS if scores[d] >= 0.6 * max(scores.values()))
    spaced = sum(len(words := line.split()) > 1 and all(w[-1].isdigit() for w in words) for line in lines)
    return " " if spaced > len(lines) / 2 and not (best != "," and scores[best] >= spaced) else best


def _text_rows(path: Path, text: str, delimiter: str) -> Iterator[list[str]]:
    lines = (line for line in io.StringIO(text, None) if not line.startswith("sep="))
    if delimiter == " ":
        yield from (line.split() for line in lines)
        return
    reader = csv.reader(itertools.chain(lines, ["\n", "\0"]), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if row != ["\0"]:
                if row and row[-1].endswith("\0"):  # the end of the file was swallowed by a cell
                    raise csv.Error(f"the quote before '{row[-1].splitlines()[0][:20]}' is never closed")
                yield row
    except csv.Error as error:
        raise HsmapError(f"{path} cannot be read as a table: {error}. Correct it, or save it again.") from None


def _workbook_rows(path: Path, sheet: str | None, key: str | None) -> Iterator[list[str]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError):
        raise HsmapError(f"{path} is not a readable workbook. Save it again as .xlsx or .csv.") from None
    pages = {page.title: page for page in book.worksheets}
    if sheet is None:
        heads = {
            name: [[_text(v) for v in row] for row in page.iter_rows(max_row=HEAD, values_only=True)]
            for name, page in pages.items()
        }
        names = [name for name, head in heads.items() if any(map(any, head))]
        names = [name for name in names if _row_with(heads[name], key) is not None] or names or list(pages)[:1]
    else:
        names = [name for name in pages if name.strip().casefold() == sheet.strip().casefold()]
    if len(names) != 1:
        raise HsmapError(f"{path}: say which sheet to read with --sheet. {choices(sheet or '', names or pages)}")
    pages[names[0]].reset_dimensions()  # some programs write a wrong size
    yield from ([_text(value) for value in row] for row in pages[names[0]].iter_rows(values_only=True))


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15e}" if f"{value:.15g}"[-4:-3] == "." else f"{value:.15g}"  # never like thousands
    return "" if value is None else str(value).removesuffix(" 00:00:00").strip()


def _row_with(rows: list[list[str]], key: str | None) -> int | None:
    return next((i for i, row in enumerate(rows) if key and key.casefold() in map(str.casefold, row)), None)


def _first_row(rows: list[list[str]], key: str | None) -> int:
    """Where the table starts: a title fills fewer cells than the rows below it."""
    if (named := _row_with(rows, key)) is not None:
        return named
    filled = [0 if row[0].startswith("# ") else sum(map(bool, row)) for row in rows]
    usual = max(Counter(filled).items(), key=lambda item: (item[0] * item[1], item[0]))[0]
    return next(i for i, count in enumerate(filled) if count >= max(0.7 * usual, min(usual, 2)))
