"""Catching a misspelt attribute, which would otherwise leave its limit undecided or idle for ever."""

from collections.abc import Collection, Iterator

from oplint.bundled import bundled_json, bundled_toml
from oplint.wording import did_you_mean, series


def misspelt_attributes(vocabulary: str, op: str, entry: object) -> Iterator[tuple[str, str]]:
    """Each key within the raw entry that names no attribute of the op, with what to say about it."""
    for path, name in _attribute_keys(entry):
        known = _attributes(vocabulary, op)
        if known is not None and name not in known:
            listing = f" It has {series(sorted(known))}." if known else ""
            yield path, f"{op} has no attribute '{name}'.{did_you_mean(name, known) or listing}"


def _attribute_keys(entry: object) -> Iterator[tuple[str, str]]:
    pending = [("", entry)]
    for path, value in pending:
        if isinstance(value, list):
            pending += ((f"{path}[{position}]", item) for position, item in enumerate(value))
        for key, item in value.items() if isinstance(value, dict) else ():
            if key.startswith("attr."):
                yield f'{path}."{key}"', key.split(".")[1]
            else:
                pending.append((f"{path}.{key}", item))


def _attributes(vocabulary: str, op: str) -> Collection[str] | None:
    """None where they are not known."""
    if vocabulary == "tflite":
        schema = bundled_json("formats/tflite_schema.json")
        layout = schema["layouts"].get(str(schema["options_of"].get(op)))
        return None if layout is None else {field[0] for field in layout}
    if vocabulary != "onnx" or op not in bundled_toml("formats/onnx.toml"):
        return None
    history = bundled_toml("formats/onnx_opsets.toml")
    return {
        *bundled_toml("formats/onnx_attributes.toml").get(op, "").split(),
        *(name for move in history["moved"].get(op, ()) for name in move["names"]),
        *history["implied"].get(op, {}).get("attributes", ()),
    }
