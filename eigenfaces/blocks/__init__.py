"""Work in blocks: rows that are made on demand, and one ordered map over them, on threads or a cluster."""

from eigenfaces.blocks.executor import on_cluster, ordered_map, report_progress, running, summed, watching, workers
from eigenfaces.blocks.memory import allocate, require_memory
from eigenfaces.blocks.rows import MappedRows, Rows, in_memory, spans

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
