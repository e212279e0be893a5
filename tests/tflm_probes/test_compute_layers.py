"""Convolutions, Dense, matrix products and pools, on the real runtime."""

from dataclasses import replace
from functools import partial

import pytest
from support.compute_cases import DTYPES, POOLS, apply, conv, dense, matmul, pool, stored, transpose_conv, values
from support.probe import EITHER, UNCHECKED
from support.tflite_builder import const, tensor

from oplint.checker import check_model
from oplint.readers import read_bytes
from oplint.tables import Catalog

depthwise = partial(conv, depthwise=2)
CONVOLUTIONS = {"conv": conv, "depthwise": depthwise, "transpose": transpose_conv}
each_convolution = pytest.mark.parametrize("layer", CONVOLUTIONS.values(), ids=CONVOLUTIONS)
each_layer = pytest.mark.parametrize("layer", [*CONVOLUTIONS.values(), dense], ids=[*CONVOLUTIONS, "dense"])
each_main_dtype = pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
each_integer_pool = pytest.mark.parametrize("op", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])


@each_layer
@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "uint8", "int32"])
@pytest.mark.parametrize("weights", ["float32", "int8", "int4", "int16", "uint8"])
def test_activation_and_weight_dtypes(layer, dtype, weights):
    layer(dtype, weights={"dtype": weights}).probe(EITHER)


@each_layer
@each_main_dtype
@pytest.mark.parametrize("bias", ["float32", "int16", "int32", "int64"])
def test_bias_dtypes(layer, dtype, bias):
    layer(dtype, bias={"dtype": bias}).probe(EITHER)


@each_layer
@pytest.mark.parametrize(("dtype", "output"), [("int8", "int16"), ("int8", "int32"), ("float32", "int32")])
def test_output_keeps_the_input_dtype(layer, dtype, output):
    layer(dtype, output={"dtype": output}).probe("unsupported-dtype")


@each_layer
@each_main_dtype
@pytest.mark.parametrize("bias", ["absent", "omitted"])
def test_no_bias(layer, dtype, bias):
    layer(dtype, bias=bias).probe("bias-slot" if (layer, bias) == (depthwise, "omitted") else None)


@each_layer
def test_bias_is_not_broadcast(layer):
    layer("float32", bias={"size": 1}).probe("bias-size")


@each_layer
@each_main_dtype
@pytest.mark.parametrize("activation", ["RELU", "RELU6", "RELU_N1_TO_1", "TANH"])
def test_fused_activations(layer, dtype, activation):
    layer(dtype, fused_activation_function=activation).probe("fused-activation" if activation == "TANH" else None)


@each_layer
@pytest.mark.parametrize(("scale", "breaks"), [(3e-9, None), (2.7e-9, "activation-range")])
def test_relu6_ceiling_must_fit_int32(layer, scale, breaks):
    case = layer(x={"scale": 1e-8}, bias={"stretch": 1}, output={"scale": scale}, fused_activation_function="RELU6")
    case.probe(breaks, reference=UNCHECKED)


@each_layer
@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_per_channel_weights(layer, dtype, weights):
    layer(dtype, weights={"dtype": weights, "per_channel": True}).probe(EITHER)


def test_dense_refuses_per_channel_int4():
    dense(weights={"dtype": "int4", "per_channel": True}).probe("per-channel-int4")


@each_layer
def test_scales_along_the_wrong_axis(layer):
    layer(weights={"axis": 1}, bias="absent").probe("weight-scales")


@each_layer
@pytest.mark.parametrize("operand", ["x", "output"])
def test_integers_without_scales(layer, operand):
    layer(**{operand: {"scale": None}}).probe("layer-scales")


@each_convolution
def test_convolutions_ignore_the_weights_zero_point(layer):
    layer(weights={"zero_point": 20}).probe("symmetric-weights")


def test_dense_honours_a_zero_point_only_per_tensor():
    dense(weights={"zero_point": 20}).probe()
    dense(weights={"zero_point": 20, "per_channel": True}).probe(EITHER)


@each_layer
@pytest.mark.parametrize("operand", ["x", "output"])
def test_int16_zero_points(layer, operand):
    layer("int16", **{operand: {"zero_point": 900}}).probe(None if layer is dense else "int16-zero-point")


@pytest.mark.parametrize(("stretch", "breaks"), [(1.001, None), (17, "bias-scale")])
def test_dense_bias_scale(stretch, breaks):
    dense(bias={"stretch": stretch}).probe(breaks)


@each_main_dtype
@pytest.mark.parametrize("layer", [conv, depthwise, partial(conv, depthwise=1), partial(conv, groups=2)])
@pytest.mark.parametrize(
    "geometry",
    [{}, {"stride": 2}, {"stride": 2, "padding": "VALID"}, {"dilation": 2}, {"size": 1}, {"shape": (2, 4, 3, 2)}],
    ids=str,
)
def test_convolution_geometry(dtype, layer, geometry):
    layer(dtype, **geometry).probe()


@each_convolution
def test_stale_output_shape(layer):
    layer("float32", output={"shape": (1, 1, 1, 8 if layer is depthwise else 6)}).probe("output-shape")


@each_convolution
def test_convolutions_need_four_dimensions(layer):
    layer("float32", x={"shape": (1, 1, 5, 6, 4)}).probe("nhwc", expected=[[0]])


def test_channels_must_split_into_groups():
    conv("float32", weights={"shape": (6, 3, 3, 8)}).probe("channels", expected=[[0]])
    transpose_conv("float32", groups=2).probe("channels")


@pytest.mark.parametrize("option", [0, 1])
def test_depth_multiplier_is_trusted(option):
    depthwise(depth_multiplier=option).probe("depth-multiplier")


@each_main_dtype
@pytest.mark.parametrize("shape", [(8,), (1, 3, 8), (2, 1, 3, 8)], ids=str)
def test_dense_ranks(dtype, shape):
    dense(dtype, shape=shape).probe()


def test_dense_shapes():
    dense("float32", shape=(2, 3, 8), output={"shape": (6, 5)}, keep_num_dims=False).probe()
    dense("float32", output={"shape": (1, 5)}).probe("output-shape")
    dense("float32", output={"shape": ()}, bias="absent").probe("rank")


def test_dense_ignores_a_shuffled_format():
    case = dense(shape=(1, 32), units=4, weights_format="SHUFFLED4x16INT8")
    case.probe("weights-format", reference=lambda x: case.reference(x.reshape(2, 16)[::-1].reshape(1, 32)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_matmul_dtypes(dtype):
    matmul(dtype).probe(EITHER)


@pytest.mark.parametrize(
    ("dtype", "changes", "breaks"),
    [
        ("float32", {"rhs": {"dtype": "int8"}}, "unsupported-dtype"),
        ("int16", {"rhs": {"dtype": "int8"}}, "unsupported-dtype"),
        ("int8", {"output": {"dtype": "int32"}}, "unsupported-dtype"),
        ("int16", {"rhs": {"zero_point": 1}}, "int16-zero-point"),
        ("int8", {"rhs": {"scale": None}}, "scales"),
        ("float32", {"left": (2, 1, 2, 3, 4), "right": (1, 2, 1, 4, 5)}, None),
        ("float32", {"left": (1, 2, 1, 2, 3, 4)}, "rank"),
        ("float32", {"right": (4, 5)}, None),
        ("float32", {"left": (2, 4, 3), "right": (1, 4, 5), "adj_x": True}, None),
        ("float32", {"left": (1, 4, 3), "right": (1, 4, 5), "adj_x": True}, None),
        ("int8", {"right": (1, 5, 4), "adj_y": True}, None),
        ("float32", {"output": {"shape": (1, 1, 5)}}, "output-shape"),
        ("float32", {"right": (2, 3, 5), "output": {"shape": (2, 3, 5)}}, "output-shape"),
        ("float32", {"output": {"shape": (6, 5)}}, "output-rank"),
    ],
    ids=str,
)
def test_matmul_limits(dtype, changes, breaks):
    matmul(dtype, **changes).probe(breaks)


def test_matmul_ignores_per_channel_scales():
    weights, real = stored("int8", (4, 5), axis=1)
    case = apply("BATCH_MATMUL", lambda x: x @ real, [values("int8", (3, 4)), weights], values("int8", (3, 5)))
    case.probe("per-tensor")


@pytest.mark.parametrize("op", POOLS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_pool_dtypes(op, dtype):
    pool(op, dtype).probe(EITHER)


@pytest.mark.parametrize("op", POOLS)
def test_pool_options(op):
    pool(op, "float32", size=3, padding="VALID", fused_activation_function="RELU_N1_TO_1").probe()
    pool(op, "float32", fused_activation_function="TANH").probe("fused-activation")
    pool(op, "float32", x={"shape": (1, 1, 5, 6, 4)}).probe("nhwc")
    pool(op, "float32", output={"shape": (1, 1, 1, 4)}).probe("output-shape")


@each_integer_pool
@pytest.mark.parametrize(
    ("dtype", "changes", "breaks"),
    [
        ("int8", {"shape": (2, 5, 6, 3), "size": 3}, None),
        ("int8", {"output": {"scale": 8 / 256 + 9e-7}}, None),
        ("int8", {"output": {"span": 12.0}}, "same-quantisation"),
        ("int8", {"output": {"zero_point": 9}}, "same-quantisation"),
        ("int16", {"x": {"scale": 2e-7}, "output": {"scale": 8e-7}}, "no-rescale"),
    ],
    ids=str,
)
def test_pool_limits(op, dtype, changes, breaks):
    pool(op, dtype, **changes).probe(breaks)


def test_transposed_shape_may_be_computed_at_run_time():
    def case(stored_shape):
        inputs = [tensor("int32", (4,)), const([[[[2.0]]]]), tensor("float32", (1, 2, 2, 1))]
        options = {"padding": "SAME", "stride_h": 2, "stride_w": 2, "feed": [[1, 4, 3, 1], None]}
        return apply("TRANSPOSE_CONV", None, inputs, tensor("float32", stored_shape), **options)

    case((1, 4, 3, 1)).probe(reference=None)
    case((1, 1, 1, 1)).probe("output-shape", reference=None)


@pytest.mark.parametrize(("scheme", "causes"), [("affine", []), ("blockwise", ["affine-quantisation"])])
def test_only_affine_quantisation_is_read(scheme, causes):
    (model,) = read_bytes(dense().model, "probe.tflite")
    (graph,) = model.graphs
    (node,) = graph.nodes
    rows, weights, bias = node.inputs
    weights = replace(weights, quantization=replace(weights.quantization, scheme=scheme))
    graph = replace(graph, nodes=(replace(node, inputs=(rows, weights, bias)),))
    result = check_model(replace(model, graphs=(graph,)), Catalog().target("tflm"))
    assert [each.cause for each in result.findings] == causes


@pytest.mark.parametrize("layer", [conv, dense])
def test_a_scale_without_a_zero_point_is_not_read(layer):
    layer(output={"zero_point": []}).probe("layer-scales", expected=[[0]])
