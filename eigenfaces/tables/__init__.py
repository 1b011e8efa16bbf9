"""Reading, analysing and writing tables of numbers."""

from eigenfaces.tables.reading import read_table
from eigenfaces.tables.table import Table

__all__ = ["Table", "read_table"]
