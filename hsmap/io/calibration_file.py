"""The calibration file, `line.json`."""

from pathlib import Path

from hsmap.core.calibration import Calibration
from hsmap.errors import about
from hsmap.io import records
from hsmap.io.files import PathName, existing, read_bytes
from hsmap.io.staging import staged

LARGEST = 512 << 20


def load_calibration(path: PathName) -> Calibration:
    """Read the file that `hsmap calibrate` wrote."""
    source = existing(path)
    with about(path):
        return records.decode("calibration", read_bytes(source, LARGEST), Calibration)


def write_calibration(calibration: Calibration, path: Path) -> None:
    path.write_bytes(records.encode("calibration", calibration))


def save_calibration(calibration: Calibration, path: PathName, *, overwrite: bool = False) -> None:
    with staged([Path(path)], [], overwrite) as (draft,):
        write_calibration(calibration, draft)
