"""The size of the tensor arena on an ESP32 chip, computed without running the model. See docs/arena.md."""

from oplint.tflm.arena.allocator import ArenaUnknownError
from oplint.tflm.arena.chip_memory import arena_findings, fit
from oplint.tflm.arena.estimate import estimate_arena, has_arena
from oplint.tflm.arena.steps.state import variable_count
from oplint.tflm.arena.uncalled import uncalled_scratch_findings
from oplint.tflm.arena.versions import ANSI_ESP_NN, known_esp_nn, nearest_esp_nn

__all__ = [
    "ANSI_ESP_NN",
    "ArenaUnknownError",
    "arena_findings",
    "estimate_arena",
    "fit",
    "has_arena",
    "known_esp_nn",
    "nearest_esp_nn",
    "uncalled_scratch_findings",
    "variable_count",
]
