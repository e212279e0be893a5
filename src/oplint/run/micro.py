"""The checks that follow the table's on a TFLite Micro target: root causes, the arena and the firmware."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oplint.check.gather import arrange
from oplint.findings import Arena, Finding, Result
from oplint.graph import Model
from oplint.run.settings import Settings
from oplint.tables import Target
from oplint.tflm.arena import ArenaUnknownError, arena_findings, estimate_arena
from oplint.tflm.diagnosis import diagnose

if TYPE_CHECKING:
    from oplint.tflm.firmware import Firmware


class MicroChecks:
    """`models` are all those of the run: an op in the firmware is unused only if none of them needs it."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = [model for model in models if model.format == "tflite"]
        self._firmware: dict[tuple[tuple[str, ...], Target], Firmware] = {}

    def extend(
        self, result: Result, model: Model, target: Target, settings: Settings, is_accepted: Callable[[Finding], bool]
    ) -> Result:
        if model.format != "tflite":
            return replace(result, findings=arrange([*result.findings, *_needs_conversion(settings)]))
        findings = list(diagnose(model, target, result.findings))
        arena = None
        if all(is_accepted(finding) for finding in findings if finding.severity == "error"):
            arena, about_arena = _arena(model, target, settings)
            findings += about_arena
        if settings.firmware:
            findings += self._check_firmware(model, target, settings.firmware, arena)
        return replace(result, findings=arrange(findings), arena=arena)

    def _check_firmware(
        self, model: Model, target: Target, paths: tuple[str, ...], arena: Arena | None
    ) -> list[Finding]:
        from oplint.tflm.firmware import check_firmware, read_firmware

        if (paths, target) not in self._firmware:
            self._firmware[paths, target] = read_firmware(paths, target)
        return check_firmware(self._firmware[paths, target], model, self._models, target, arena)


def _arena(model: Model, target: Target, settings: Settings) -> tuple[Arena | None, list[Finding]]:
    try:
        arena = estimate_arena(model, target, settings.esp_nn)
    except ArenaUnknownError as error:
        # It decides the verdict only if there is a size to compare it with.
        code = "undetermined" if settings.arena or settings.firmware else "usage-note"
        fix = "Give the device a generous arena once, and read arena_used_bytes()."
        return None, [Finding(code, None, "arena-size", f"The arena's size cannot be computed: {error}.", fix)]
    return arena, arena_findings(arena, target, settings.arena) if arena else []


def _needs_conversion(settings: Settings) -> list[Finding]:
    asked = [what for what, given in (("arena", settings.arena), ("firmware", settings.firmware)) if given]
    fix = "Convert the model to TFLite, and check that file."
    return [
        Finding("undetermined", None, f"{what}-before-conversion", f"The {what} depends on the converted model.", fix)
        for what in asked
    ]
