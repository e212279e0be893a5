"""Resource variables, and the decoders of compressed weights."""

from oplint.graph import Model, Node
from oplint.tflm.arena.allocator import (
    WORD,
    Allocator,
    ArenaUnknownError,
    describe,
    needed_input,
    needed_output,
)

_DECODERS = ("lookup_decoder", "huffman_decoder", "prune_decoder")  # by the first byte of the ancillary tensor


def variable_count(model: Model) -> int:
    """The firmware chooses the capacity of MicroResourceVariables; one entry for each handle is always enough."""
    return sum(node.op == "VAR_HANDLE" for node in model.nodes)


def variable_handle(node: Node, allocator: Allocator) -> None:
    ids, name = allocator.variable_ids, (node.attributes.get("container"), node.attributes.get("shared_name"))
    allocator.handles[needed_output(node)] = ids.setdefault(name, len(ids))


def variable_storage(node: Node, allocator: Allocator) -> None:
    """The first assignment whose handle is known by now allocates the variable."""
    handle = needed_input(node)
    number = handle.value[0] if handle.value else allocator.handles.get(handle)
    if isinstance(number, int) and number not in allocator.stored_variables:
        allocator.stored_variables.add(number)
        allocator.keep(allocator.tensor_bytes(needed_input(node, 1)))


def decoder_states(node: Node, allocator: Allocator) -> None:
    allocator.keep(WORD * len(node.outputs))
    for position, output in enumerate(node.outputs):
        scheme = _decoding_scheme(node, 2 * position + 1)
        if scheme is None:
            allocator.caveats.append("Counts the largest decoder's state for each large TFLM_DECODE table.")
        schemes = _DECODERS if scheme is None else (scheme,)
        allocator.keep(max(allocator.sizes[each] for each in schemes))
        quantization = output.quantization if output else None
        if "prune_decoder" in schemes and quantization and quantization.per_axis and any(quantization.zero_points):
            allocator.keep(len(quantization.scales))


def _decoding_scheme(node: Node, position: int) -> str | None:
    value = needed_input(node, position).value
    if not value or not isinstance(value[0], int):
        return None
    if (number := value[0] & 0xFF) >= len(_DECODERS):
        raise ArenaUnknownError(f"{describe(node)} uses the decoding scheme {number}, which the runtime lacks")
    return _DECODERS[number]
