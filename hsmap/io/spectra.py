"""Tables of spectra, with the sidecar that `extract` leaves beside them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from hsmap.core.bands import Bands, label
from hsmap.core.cube import FILL
from hsmap.core.radiometry import check_scale
from hsmap.errors import HsmapError, about, listed, notice
from hsmap.features.extraction import Extraction
from hsmap.io import records
from hsmap.io.files import PathName, existing, read_text
from hsmap.io.numbers import is_number
from hsmap.io.sheets import Sheet, read_sheet
from hsmap.io.tables import VECTOR_DRIVERS, as_numbers, check_table_name, typed_table
from hsmap.io.wavelengths import SHORTEST_NM, bands_from, number_in_name

# Keys of DataFrame.attrs. The sidecar travels as its JSON text, which pandas can copy and compare cheaply.
SIDECAR, INPUTS = "hsmap_extraction", "hsmap_inputs"
LARGEST_SIDECAR = 256 << 20
LONGEST_COLUMN_NM = 3000
USUAL_IDS = ("id", "plot", "sample")
Table: TypeAlias = PathName | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Spectra:
    """A table taken apart: float32 samples by bands, the other columns, and how it was extracted."""

    name: str
    bands: Bands
    values: np.ndarray
    columns: pd.DataFrame
    extraction: Extraction | None


def table_files(path: Path) -> list[Path]:
    """A table and its sidecar. Only a CSV takes the short name, so `x.csv` and `x.gpkg` can share a folder."""
    check_table_name(path)
    return [path, path.with_name(f"{path.stem if path.suffix.lower() == '.csv' else path.name}.meta.json")]


def read_spectra(path: PathName, *, sheet: str | None = None) -> pd.DataFrame:
    """Read a table of spectra: one row a sample, with the spectral columns named by their wavelength in nm.

    Spectra may also run down the rows, after a first column of wavelengths. The sidecar of a table from
    `extract` travels with the result.
    """
    path = existing(path)
    sidecars = [path.with_name(f"{name}.meta.json") for name in (path.name, path.stem)]
    sidecar = next((file for file in sidecars if file.is_file()), None)
    attrs: dict[str, object] = {INPUTS: [str(file.absolute()) for file in (path, sidecar) if file]}
    ids = list(USUAL_IDS)
    if sidecar:
        attrs[SIDECAR] = text = read_text(sidecar, LARGEST_SIDECAR)
        with about(sidecar):
            ids.append(records.decode("extraction", text, Extraction).id)
    if path.suffix.lower() in VECTOR_DRIVERS:
        from hsmap.io.vectors import read_vector

        table = read_vector(path)
    else:
        cells = read_sheet(path, sheet)
        with about(path):
            table = typed_table(_one_row_a_sample(cells, path.stem), ids)
    with about(path):
        table = table.rename(columns={name: label(nm) for name, nm in spectral_columns(table).items()})
    table.attrs.update(attrs.items())
    return table


def as_spectra(table: Table, sheet: str | None = None, scale: float | None = None) -> Spectra:
    """A file or a DataFrame taken apart, with its spectra divided by `scale`."""
    scale = 1.0 if scale is None else check_scale(scale)
    name = "The table" if isinstance(table, pd.DataFrame) else str(table)
    frame = table if isinstance(table, pd.DataFrame) else read_spectra(table, sheet=sheet)
    with about(name):
        centres = spectral_columns(frame)
        if not centres:
            raise HsmapError(
                "no column is named by a wavelength, like 550 or R550. "
                "If it came from `hsmap extract`, give the cube its --wavelengths."
            )
        names = sorted(centres, key=centres.__getitem__)
        block = frame[names]
        if not all(map(pd.api.types.is_numeric_dtype, block.dtypes)):
            block = pd.DataFrame({name: as_numbers(block[name]) for name in names})
        values = block.to_numpy(np.float32, na_value=np.nan)
        bands = Bands.at([centres[name] for name in names])
        extraction = extraction_of(frame) if SIDECAR in frame.attrs else None
    if extraction and not (extraction := extraction.on(bands)):
        notice(f"{name}: its sidecar describes other bands, so it is not used. Run `hsmap extract` again.")
    values = np.where(np.isfinite(values) & (values > FILL), values / np.float32(scale), np.nan)
    extraction = extraction and extraction.scaled(scale)
    return Spectra(name, extraction.bands if extraction else bands, values, frame.drop(columns=names), extraction)


def extraction_of(table: pd.DataFrame) -> Extraction:
    return records.decode("extraction", table.attrs[SIDECAR], Extraction)


def spectral_columns(table: pd.DataFrame) -> dict[str, float]:
    """The columns that are named by a wavelength, with that wavelength in nm."""
    numbers = {name: number for name in table.columns if (number := number_in_name(str(name)))}
    found = {name: nm for name, nm in numbers.items() if SHORTEST_NM <= nm <= LONGEST_COLUMN_NM}
    microns = {name: 1000 * um for name, um in numbers.items() if SHORTEST_NM <= 1000 * um <= LONGEST_COLUMN_NM}
    if len(microns) > len(found) and any(nm % 1000 for nm in microns.values()):
        found = {name: round(nm, 6) for name, nm in microns.items()}
    labels = pd.Series({name: label(nm) for name, nm in found.items()}, dtype=object)
    if labels.duplicated().any() or table.columns.duplicated().any():
        twins = [*labels.index[labels.duplicated(keep=False)], *table.columns[table.columns.duplicated()]]
        raise HsmapError(f"the columns {listed(twins)} repeat a name or a wavelength. Keep one of each.")
    return found


def _one_row_a_sample(sheet: Sheet, stem: str) -> Sheet:
    """Turn a table whose first column is wavelengths. With no header, its spectra are named after the file."""
    first, *rest = sheet.rows
    across = any((n := number_in_name(cell) or 0) >= SHORTEST_NM or n % 1 > 0 for cell in first[1:])
    headed = not all(map(is_number, first))
    down = [number_in_name(row[0]) or np.nan for row in (rest if headed else sheet.rows)]
    named = any(word in first[0].casefold() for word in ("wave", "lambda", "nm", "wl"))
    if len(first) < 2 or not bands_from(down) or (headed and across and not named):
        return sheet
    if not headed:
        rest, first = (
            sheet.rows,
            ["", *([stem] if len(first) == 2 else (f"{stem}_{i}" for i in range(1, len(first))))],
        )
    return Sheet([list(row) for row in zip(["id", *first[1:]], *rest, strict=True)], sheet.delimiter)
