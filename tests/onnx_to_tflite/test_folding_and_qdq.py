import numpy as np
from support.onnx_builder import build, ints, node, ones, read

from oplint.lowering.folding import fold_constants
from oplint.lowering.qdq import fuse_qdq

SCALE = {"s": np.float32(0.5), "z": np.int8(3)}


def ops(model):
    return [member.op for member in model.nodes]


def viewing(picked):
    steps = [
        node("Shape", "x", "dims"),
        node("Gather", "dims at", "dim"),
        node("Concat", "dim rest", "to", axis=0),
        node("Reshape", "x to", "y"),
    ]
    return read(build(steps, {"x": ("float32", ["N", 4, 6]), "at": ints(picked), "rest": ints(-1)}))


def test_static_dimensions_fold_and_reach_their_readers():
    (reshape,) = fold_constants(viewing(2)).nodes
    assert (reshape.index, reshape.inputs[1].constant, reshape.inputs[1].value) == (3, True, (6, -1))
    assert reshape.attributes["shape"] == (6, -1)


def test_open_dimensions_fold_only_on_request():
    assert ops(fold_constants(viewing(0))) == ["Shape", "Gather", "Concat", "Reshape"]
    assert ops(fold_constants(viewing(0), shapes_fixed_later=True)) == ["Reshape"]
    assert len(ops(fold_constants(viewing(2), shapes=False))) == 4


def test_large_constants_fold_without_contents_and_random_ones_stay():
    steps = [node("Transpose", "w", "t"), node("RandomNormalLike", "t", "r"), node("Add", "t r", "y")]
    model = read(build(steps, {"w": ones(30, 20)}))
    noise, _ = fold_constants(model).nodes
    assert (noise.inputs[0].constant, noise.inputs[0].shape, noise.inputs[0].value) == (True, (20, 30), None)
    assert len(ops(fold_constants(model, spare=lambda member: member.op == "Transpose"))) == 3


def test_integer_division_truncates_and_casts_wrap():
    steps = [node("Div", "a b", "q"), node("Cast", "q", "c", to=2), node("Add", "x c", "y")]
    (add,) = fold_constants(read(build(steps, {"a": ints(-7, 7), "b": ints(2), "x": ("uint8", [2])}))).nodes
    assert add.inputs[1].value == (253, 3)


def quantized_conv(outputs="y"):
    steps = [
        *(node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q s z", "d")),
        *(node("QuantizeLinear", "w ws wz", "wq", axis=0), node("DequantizeLinear", "wq ws wz", "wd", axis=0)),
        *(node("Conv", "d wd", "c"), node("Relu", "c", "r")),
        *(node("QuantizeLinear", "r s z", "p"), node("DequantizeLinear", "p s z", "y")),
    ]
    weights = {"w": ones(2, 3, 1, 1), "ws": ones(2), "wz": np.zeros(2, "int8")}
    return read(build(steps, {"x": ("float32", [1, 3, 4, 4]), **weights, **SCALE}, outputs))


def test_a_group_becomes_its_op_on_quantized_tensors():
    quantize, conv, relu, dequantize = fuse_qdq(quantized_conv()).nodes
    data, weights = conv.inputs
    assert (data.dtype, data.quantization.scales, data.quantization.zero_points) == ("int8", (0.5,), (3,))
    assert (weights.dtype, weights.constant, weights.quantization.per_axis) == ("int8", True, True)
    assert (conv.index, conv.outputs[0].dtype) == (4, "int8")
    assert quantize.outputs[0] is data
    assert relu.outputs[0] is dequantize.inputs[0]


def test_an_op_stays_float_if_its_result_is_read_or_the_target_does_not_fuse_it():
    for model in (fuse_qdq(quantized_conv("y c")), fuse_qdq(quantized_conv(), lambda _: False)):
        (conv,) = (member for member in model.nodes if member.op == "Conv")
        assert {tensor.dtype for tensor in (*conv.inputs, *conv.outputs)} == {"float32"}
