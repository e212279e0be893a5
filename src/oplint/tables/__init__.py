"""Capability tables: the records, a strict loader, inheritance and releases."""

from oplint.tables.catalog import Catalog
from oplint.tables.target import Target

__all__ = ["Catalog", "Target"]
