"""What the reader refuses, and how it says so."""

from oplint.readers import bounds

MAX_NODES = bounds.MAX_NODES  # with local functions inlined
MAX_NESTING = 30  # bodies within bodies; protobuf itself stops a little further in
MAX_CALL_DEPTH = 100  # bodies and local functions together
MAX_STRUCTURE_BYTES = 256 * 2**20  # the file without its weights
MAX_VALUES = 256  # elements of a constant whose contents are kept


class Refusal(Exception):
    """The cause and what to do. `read_model` adds the file's name."""


def damaged(detail: str) -> Refusal:
    return Refusal(f"damaged ONNX model: {detail}; export or copy it again")


def too_many_nodes() -> Refusal:
    return Refusal(f"more than {MAX_NODES:,} nodes, the limit; check its parts as separate models")


def too_deep() -> Refusal:
    return Refusal(f"graphs are nested more than {MAX_NESTING} deep, the limit; flatten the control flow")


def calls_too_deep() -> Refusal:
    return Refusal(
        f"local functions call themselves, or are nested more than {MAX_CALL_DEPTH} deep; export without functions"
    )
