"""Which esp-nn version a figure is for. The port's manifest leaves it open, and scratch sizes depend on it."""

from oplint.bundled import bundled_toml
from oplint.errors import OplintError
from oplint.wording import nearest_earlier, printable, series

ESP_NN_VERSIONS: tuple[str, ...] = tuple(bundled_toml("arena/runtime.toml")["esp_nn"])  # oldest first
DEFAULT_ESP_NN = ESP_NN_VERSIONS[-1]
ANSI_ESP_NN = "ansi"  # any version built with CONFIG_NN_ANSI_C, which asks for no scratch


def known_esp_nn(version: str | None) -> str:
    """The version that the user asked for, or the default for None. Any other is an error."""
    if version is None:
        return DEFAULT_ESP_NN
    if (plain := version.strip().lower().removeprefix("v")) in (*ESP_NN_VERSIONS, ANSI_ESP_NN):
        return plain
    raise OplintError(
        f"the scratch sizes of esp-nn '{printable(version)}' are not known; use {series(ESP_NN_VERSIONS, 'or')}"
    )


def nearest_esp_nn(version: str) -> tuple[str, str | None]:
    """The version that stands in for one from a lock file, and a warning if the two differ."""
    nearest = nearest_earlier(version, ESP_NN_VERSIONS) or ESP_NN_VERSIONS[0]
    if nearest == version:
        return nearest, None
    return nearest, (
        f"the scratch sizes of esp-nn {printable(version)} are not known; using those of {nearest}, "
        "so the arena's size may be off on chips with SIMD kernels"
    )
