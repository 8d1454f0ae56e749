"""Figures, text summaries and HTML."""
