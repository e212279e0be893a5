"""The checks that follow the table's on a TFLite Micro target: root causes, the arena and the firmware."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from oplint.check.gather import arrange
from oplint.findings import Finding, Result
from oplint.graph import Model
from oplint.run.settings import Settings
from oplint.tables import Target
from oplint.tflm.diagnosis import diagnose


class MicroChecks:
    def __init__(self, models: Sequence[Model]) -> None:
        self._models = [model for model in models if model.format == "tflite"]

    def extend(
        self, result: Result, model: Model, target: Target, settings: Settings, is_accepted: Callable[[Finding], bool]
    ) -> Result:
        if model.format != "tflite":
            return result
        return replace(result, findings=arrange(diagnose(model, target, result.findings)))
