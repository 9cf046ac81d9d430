"""The ATen operators that a region may hold, and how a job file's program spells each."""

from redtune.backend.operators import indexing, pointwise, reductions, views
from redtune.backend.operators.call import SPELLINGS, Call, Kind, Scope, is_narrow, type_name

__all__ = [
    "SPELLINGS", "Call", "Kind", "Scope", "indexing", "is_narrow", "pointwise", "reductions",
    "type_name", "views",
]  # fmt: skip
