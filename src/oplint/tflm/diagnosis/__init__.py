"""Whole-model diagnosis for TensorFlow Lite Micro."""

from oplint.findings import Finding
from oplint.graph import Model
from oplint.tables import Target


def diagnose(model: Model, target: Target, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    return findings
