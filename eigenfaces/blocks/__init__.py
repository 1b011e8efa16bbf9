"""Processing large arrays in blocks of rows, in parallel and within the available memory."""

from eigenfaces.blocks.executor import (
    MappedRows,
    Rows,
    in_memory,
    on_cluster,
    ordered_map,
    report_progress,
    running,
    spans,
    summed,
    watching,
    workers,
)
from eigenfaces.blocks.machine import allocate, require_memory

__all__ = [
    "MappedRows",
    "Rows",
    "allocate",
    "in_memory",
    "on_cluster",
    "ordered_map",
    "report_progress",
    "require_memory",
    "running",
    "spans",
    "summed",
    "watching",
    "workers",
]
