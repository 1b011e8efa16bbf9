"""Work in blocks: rows that are made on demand, and one ordered map over them, on threads or a cluster."""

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
