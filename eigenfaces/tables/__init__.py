"""Numeric tables in and out."""

from eigenfaces.tables.reading import read_table
from eigenfaces.tables.table import Table

__all__ = ["Table", "read_table"]
