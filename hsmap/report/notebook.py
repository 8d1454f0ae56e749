"""How results show themselves in a notebook."""

import io
from collections.abc import Mapping
from html import escape

from matplotlib.figure import Figure

_CELL = 'style="text-align: left; vertical-align: top"'


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported, which a plain one does not."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        return picture.getvalue()


def facts_table(facts: Mapping[str, str]) -> str:
    """The lines that a command would print, as HTML."""
    rows = (f"<tr><th {_CELL}>{escape(name)}</th><td {_CELL}>{escape(text)}</td></tr>" for name, text in facts.items())
    return f"<table>{''.join(rows)}</table>"
