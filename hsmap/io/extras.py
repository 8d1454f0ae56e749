"""The optional packages that some jobs need."""

from importlib.util import find_spec

from hsmap.errors import HsmapError


def require_extra(extra: str, purpose: str, *packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise HsmapError(
            f"{purpose} needs {' and '.join(missing)}. Install hsmap with its extra, as hsmap[{extra}], or "
            f"run: pip install {' '.join(missing)}"
        )
