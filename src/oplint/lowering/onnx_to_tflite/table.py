"""The converter's facts, and how a rule says that it cannot go on."""

from typing import Any

from oplint.bundled import bundled_toml


def table() -> dict[str, Any]:
    return bundled_toml("lowerings/onnx_to_tflite.toml")


class Declined(Exception):
    """No prediction for this node. `reason` names an entry under [findings] in the table."""

    def __init__(self, reason: str, found: str = "") -> None:
        self.reason = reason
        self.found = found


def expect(condition: object) -> None:
    if not condition:
        raise Declined("malformed")
