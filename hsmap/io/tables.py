"""Tables in and out: CSV, TSV, xlsx and GeoPackage."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hsmap.errors import HsmapError, about, choices, listed
from hsmap.io.numbers import MISSING, decimal_marks, is_number, parse_numbers
from hsmap.io.sheets import HEAD, Sheet, guarded, read_sheet, write_sheet

VECTOR_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON"}
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_CODE = re.compile(r"0\d+|\d{16,}|\d+E\d+")  # numbers that are really names, and would not survive as floats


def read_table(path: Path, *, sheet: str | None = None, key: str | None = None) -> pd.DataFrame:
    """A table with numeric columns as floats and the rest as text. The column `key` holds ids, so is text."""
    cells = read_sheet(path, sheet, key)
    with about(path):
        return typed_table(cells, [key] if key else [])


def typed_table(sheet: Sheet, ids: Collection[str] = ()) -> pd.DataFrame:
    header, *rows = sheet.rows
    names = [" ".join(name.split()) or f"column_{i}" for i, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise HsmapError(f"more than one column is named {listed(repeated)}. Give each its own name.")
    rows = [row for row in rows if row != header]  # a header repeated where files were joined
    if rows and _is_units_row(rows):
        rows = rows[1:]
    if not rows:
        raise HsmapError("it has a header but no rows. Check the file.")
    text = {name.casefold() for name in ids}
    measured = [i for i, name in enumerate(names) if name.casefold() not in text][:HEAD]
    marks = decimal_marks(row[i] for row in rows[:HEAD] for i in measured)
    columns: dict[str, object] = {}
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        is_id = name.casefold() in text or (not is_number(name) and any(map(_CODE.fullmatch, cells)))
        with about(f"column '{name}'"):
            values = None if is_id else parse_numbers(cells, marks, sheet.delimiter)
        columns[name] = np.array([cell or None for cell in cells], object) if values is None else values
    return pd.DataFrame(columns)


def _is_units_row(rows: list[list[str]]) -> bool:
    """Whether the first row has no id, and words above every column of numbers."""
    above_numbers = [a for a, b in zip(rows[0], rows[-1], strict=True) if is_number(b) and a.casefold() not in MISSING]
    return not rows[0][0] and bool(above_numbers) and not any(map(is_number, above_numbers))


def find_column(table: pd.DataFrame, name: str, option: str) -> str:
    """A column's own spelling, given its name in any letter case."""
    if name in table.columns:
        return name
    found = [column for column in table.columns if str(column).strip().casefold() == name.strip().casefold()]
    if len(found) != 1:
        known = [column for column in table.columns if not is_number(str(column)) and column != "geometry"]
        raise HsmapError(f"it has no column '{name}' for {option}. {choices(name, known)}")
    return found[0]


def as_numbers(column: pd.Series) -> np.ndarray:
    """A column that must hold numbers, as floats with NaN where missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    cells = as_text(column)
    with about(f"column '{column.name}'"):
        values = parse_numbers(cells, set())
    if values is None:
        word = next(cell for cell in cells if not is_number(cell) and cell.casefold() not in MISSING)
        raise HsmapError(f"column '{column.name}' holds '{word}', which is not a number. Correct or clear that cell.")
    return values


def numeric_columns(table: pd.DataFrame, names: Sequence[str], purpose: str) -> np.ndarray:
    """Rows by the named columns."""
    columns = [as_numbers(table[find_column(table, name, purpose)]) for name in names]
    return np.array(columns).reshape(len(names), len(table)).T


def as_text(column: pd.Series) -> list[str]:
    """A column as people would write it: whole numbers have no `.0`, and what is missing is empty."""
    if column.dtype == np.float32:
        return ["" if value != value else f"{value:.7g}" for value in column.tolist()]
    return [
        "" if missing else f"{value:.15g}" if isinstance(value, float) else str(value).strip().removesuffix(" 00:00:00")
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (*SHEET_SUFFIXES, *VECTOR_DRIVERS):
        raise HsmapError(f"{path}: a table is written as .csv, .tsv, .xlsx, .gpkg or .geojson. Change the ending.")


def write_table(table: pd.DataFrame, draft: Path, path: Path) -> None:
    """Write to `draft`, in the format that the final `path` names."""
    suffix = path.suffix.lower()
    geometry = getattr(table, "active_geometry_name", None)
    if suffix in VECTOR_DRIVERS:
        from hsmap.io.vectors import write_vector

        if geometry is None:
            raise HsmapError(f"{path} needs polygons, which this table lacks. Write a .csv, or start from a .gpkg.")
        write_vector(table, draft, path)
        return
    plain = pd.DataFrame(table).drop(columns=[geometry] if geometry else [])
    if suffix == ".xlsx":
        _write_workbook(plain, draft)
        return
    columns = [
        as_text(column) if pd.api.types.is_numeric_dtype(column) else list(map(guarded, as_text(column)))
        for _, column in plain.items()
    ]
    header = [guarded(str(name)) for name in plain.columns]
    write_sheet(draft, [header, *zip(*columns, strict=True)], "," if suffix == ".csv" else "\t")


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
        table.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type == "f":
                    cell.data_type = "s"
