"""Checking a model against a target's table. Nothing here names a target."""

from oplint.checker.model import check_model

__all__ = ["check_model"]
