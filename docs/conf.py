"""Sphinx's settings. Build with: sphinx-build -W docs build/manual"""

import sys
from pathlib import Path

import hsmap

sys.path.insert(0, str(Path(__file__).parent))

project, release = "hsmap", hsmap.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "from_code"]
html_theme, html_title, html_show_copyright = "furo", "hsmap", False
myst_heading_anchors = 3
smartquotes = False  # it would turn --option into a dash
default_role = "literal"
autodoc_typehints, autodoc_member_order = "none", "bysource"
