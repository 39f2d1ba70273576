"""The base of every immutable record in the core."""

from typing import dataclass_transform

import msgspec


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Value(msgspec.Struct, frozen=True, gc=False):
    """Immutable, so it cannot be part of a cycle and the collector can skip it."""
