"""The optional packages that some formats need."""

from importlib.util import find_spec

from hsmap.errors import HsmapError


def require_formats(*packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise HsmapError(f"reading it needs {' and '.join(missing)}. Install the extra: pip install 'hsmap[formats]'.")
