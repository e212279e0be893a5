"""The TFLite converter's full-integer quantisation. Calibration picks the scales, so typical ones stand in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from oplint.graph import NO_ATTRIBUTES, Node, Quantization, Tensor
from oplint.lowering.onnx_to_tflite.table import table
from oplint.lowering.rewiring import present

_CALIBRATED = Quantization((2**-4,), (-1,))
_WEIGHT_SCALE = 2**-8
_MOST_CHANNELS = 2**16


def quantize(nodes: Sequence[Node], results: Iterable[Tensor]) -> list[Node]:
    quantizer = _Quantizer()
    for node in nodes:
        quantizer.add(node)
    for tensor in results:
        quantizer.as_float(tensor)
    return quantizer.nodes


class _Quantizer:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._integers: dict[Tensor, Tensor] = {}
        self._integer_only: dict[Tensor, Node] = {}  # with the node that makes each

    def add(self, node: Node) -> None:
        rules = table()["int8"]
        floats = [tensor for tensor in present(node.inputs) if tensor.dtype == "float32"]
        kinds = [kind for kind, ops in rules.items() if node.op in ops and node.vocabulary == "tflite"]
        if not floats or not kinds:
            for tensor in floats:
                self.as_float(tensor)
            self.nodes.append(node)
            return
        given = [self._as_integer(tensor, node) for tensor in floats if not tensor.constant]
        shared = given[0].quantization if given and kinds == ["same_scale"] else None
        inputs = [
            self._operand(node, at, tensor, shared) if tensor and tensor.dtype == "float32" else tensor
            for at, tensor in enumerate(node.inputs)
        ]
        fixed = rules["fixed_output"].get(node.op)
        parameters = Quantization((fixed[0],), (fixed[1],)) if fixed else shared or _CALIBRATED
        for output in present(node.outputs):
            if output.dtype == "float32":
                self._integers[output] = replace(output, dtype="int8", quantization=parameters)
                self._integer_only[output] = node
        outputs = (tensor and self._integers.get(tensor, tensor) for tensor in node.outputs)
        self.nodes.append(replace(node, inputs=tuple(inputs), outputs=tuple(outputs)))

    def as_float(self, tensor: Tensor) -> None:
        if (producer := self._integer_only.pop(tensor, None)) is not None:
            self._convert("DEQUANTIZE", self._integers[tensor], tensor, producer)

    def _as_integer(self, tensor: Tensor, reader: Node) -> Tensor:
        if tensor not in self._integers:
            self._integers[tensor] = replace(tensor, dtype="int8", quantization=_CALIBRATED)
            self._convert("QUANTIZE", tensor, self._integers[tensor], reader)
        return self._integers[tensor]

    def _operand(self, node: Node, at: int, tensor: Tensor, shared: Quantization | None) -> Tensor:
        if not tensor.constant:
            given = self._integers[tensor]
            if shared in (None, given.quantization):
                return given
            return self._convert("QUANTIZE", given, replace(given, quantization=shared), node)
        axis = table()["int8"]["weight_axis"].get(node.op)
        if axis is None or at == 0:
            return replace(tensor, dtype="int8", value=None, quantization=shared or _CALIBRATED)
        data = self._integers.get(node.inputs[2 if node.op == "TRANSPOSE_CONV" else 0] or tensor)
        gain = (data and data.quantization) or _CALIBRATED
        dtype, scale, axis = ("int8", _WEIGHT_SCALE, axis) if at == 1 else ("int32", _WEIGHT_SCALE * gain.scales[0], 0)
        channels = min((tensor.shape and tensor.shape[axis]) or 1, _MOST_CHANNELS)
        return replace(tensor, dtype=dtype, quantization=Quantization((scale,) * channels, (0,) * channels, axis))

    def _convert(self, op: str, source: Tensor, output: Tensor, neighbour: Node) -> Tensor:
        self.nodes.append(
            replace(neighbour, op=op, inputs=(source,), outputs=(output,), attributes=NO_ATTRIBUTES, advice="")
        )
        return output
