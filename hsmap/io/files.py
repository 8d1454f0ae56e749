"""Opening users' files."""

from os import PathLike
from pathlib import Path

from hsmap.errors import HsmapError, choices

PathName = str | PathLike[str]
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1250", "cp1251", "gb18030", "cp932"]
SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")


def existing(name: PathName) -> Path:
    """The path of an input, or a refusal that points to the likely one."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        raise HsmapError(f"{path} is a folder. Give the path of a file in it.")
    beside = sorted(other.name for other in path.parent.glob("*" + path.suffix)) if path.parent.is_dir() else []
    hint = f" {choices(path.name, beside)}" if beside and path.suffix else ""
    raise HsmapError(f"{path} does not exist. Check the path.{hint}")


def with_companions(*sources: object) -> list[Path]:
    """The files behind those of these inputs that are paths, which no output may replace."""
    paths = [Path(source).expanduser().absolute() for source in sources if isinstance(source, str | PathLike)]
    shapefiles = [path for path in paths if path.suffix.lower() == ".shp"]
    return paths + [path.with_suffix(part) for path in shapefiles for part in SHAPEFILE_PARTS]


def read_bytes(path: Path, most: int) -> bytes:
    """A file's content. One that is too large to be what it should be is refused unread."""
    try:
        if path.stat().st_size > most:
            raise HsmapError(f"{path} is larger than {most >> 20} MB, the limit for such a file. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise HsmapError(f"{path} cannot be read: {error.strerror}. Check the file and its permissions.") from None


def read_text(path: Path, most: int) -> str:
    from charset_normalizer import from_bytes

    text = from_bytes(read_bytes(path, most), cp_isolation=ENCODINGS).best()
    if text is None:
        raise HsmapError(f"{path} is not a text file. Check the path, or save it as UTF-8 text.")
    return str(text)
