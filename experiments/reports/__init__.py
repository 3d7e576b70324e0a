"""Figures as words and files: the finding, tables, LaTeX and curves."""
