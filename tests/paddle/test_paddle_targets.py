"""Verdicts on the Paddle-Lite targets."""

import json

import pytest
from support.onnx_builder import floats, ints, save
from support.paddle_models import CATALOG, EMPTY, IMAGE, WINDOW, causes, check, f32, gelu, i64, net, op, scalar, weights

from oplint.checker import check_model
from oplint.graph import Graph, Model, Node, Tensor

KIRIN, XTCL, XPU = "kirin-npu", "kunlunxin-xtcl", "kunlunxin-xpu"
FILTER = weights(4, 4, 3, 3)
PADDED = {**WINDOW, "pads": [1, 1, 1, 1]}
SIZES = (EMPTY, EMPTY, ints(1, 4, 9, 9))
CORNERS = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
SPATIAL = ints(0, 0, 1, 1, 0, 0, 1, 1)


def add(dtype):
    return op("Add", (dtype, [3]), (dtype, [3]), opset=14)


def shuffle(*order):
    steps = "Reshape x groups -> g", ("Transpose g -> t", {"perm": order}), "Reshape t back -> y"
    return net(*steps, groups=ints(1, 2, 2, 6, 6), back=ints(1, 4, 6, 6))


def top_k(**attributes):
    return net(("TopK x k -> v i", attributes), "Gather v i -> y", k=ints(2), x=f32(4))


def hard_clip(dtype):
    return op("Clip", (dtype, [3]), scalar(0, dtype), scalar(6, dtype))


# (target, the limit, a model that breaks it, a near one that passes)
LIMITS = [
    (KIRIN, "elementwise_max:folded-infinity", op("Max", IMAGE, scalar("-inf")), op("Max", IMAGE, floats("-inf"))),
    (KIRIN, "softplus:threshold", op("Softplus", IMAGE), net("Exp x -> e", "Add e c -> s", "Log s -> y", c=scalar(1))),
    (
        KIRIN,
        "conv2d:constant-filter",
        op("Conv", IMAGE, f32(4, 4, 3, 3), **WINDOW),
        op("Conv", IMAGE, FILTER, **WINDOW),
    ),
    (
        XTCL,
        "conv2d:constant-filter",
        op("Conv", f32(1, 4, 8), weights(2, 4, 3), kernel_shape=[3]),
        op("Conv", f32(1, 4, 1, 8), weights(2, 4, 1, 3), kernel_shape=[1, 3]),
    ),
    (
        KIRIN,
        "matmul_v2:first-not-transposed",
        op("Gemm", f32(3, 3), weights(3, 4), weights(4), transA=1),
        op("Gemm", f32(3, 3), weights(4, 3), weights(4), transB=1),
    ),
    (
        KIRIN,
        "pool2d:padding-not-counted",
        op("AveragePool", IMAGE, count_include_pad=1, **PADDED),
        op("AveragePool", IMAGE, count_include_pad=1, **WINDOW),
    ),
    (KIRIN, "prelu:rank", op("PRelu", f32(2, 4), floats(0.1)), op("PRelu", IMAGE, weights(4, 1, 1))),
    (KIRIN, "reshape2:known-shape", op("Reshape", IMAGE, i64(2)), op("Reshape", IMAGE, ints(4, 36))),
    (KIRIN, "tile:known-repeats", op("Tile", f32(2, 2), i64(2)), op("Tile", f32(2, 2), ints(2, 2))),
    (KIRIN, "clip:constant-bounds", op("Clip", IMAGE, f32(), f32()), hard_clip("float32")),
    (KIRIN, "clip:float-bounds", hard_clip("int32"), hard_clip("float32")),
    (KIRIN, "relu:max-rank", op("Relu", f32(*[1] * 9)), op("Relu", f32(*[1] * 8))),
    (KIRIN, "cast:subgraph-output", op("Cast", IMAGE, to=10), op("Cast", IMAGE, to=6)),
    (
        KIRIN,
        "strided_slice:known-bounds",
        op("Slice", IMAGE, ints(0), i64(1), ints(2), ints(1)),
        op("Slice", IMAGE, ints(0), ints(2), ints(2), ints(1)),
    ),
    # X2Paddle slices Upsample's scales; only XTCL has slice, and so folds it.
    (
        KIRIN,
        "nearest_interp_v2:known-size",
        op("Upsample", IMAGE, floats(1, 1, 2, 2), opset=9),
        op("Resize", IMAGE, None, floats(1, 1, 2, 2)),
    ),
    (
        XTCL,
        "nearest_interp_v2:known-size",
        op("Upsample", IMAGE, f32(4), opset=9),
        op("Upsample", IMAGE, floats(1, 1, 2, 2), opset=9),
    ),
    (XTCL, "equal:subgraph-output", op("Equal", IMAGE, IMAGE), net("Equal x x -> e", "Where e x x -> y")),
    (
        XTCL,
        "where:subgraph-input",
        op("Where", ("bool", [3]), f32(3), f32(3)),
        net("Less x x -> e", "Where e x x -> y"),
    ),
    (XTCL, "gelu:first-in-subgraph", gelu(), gelu(first="Sqrt")),
    (XTCL, "unsqueeze2:axes-attribute", op("Unsqueeze", IMAGE, ints(0)), op("Unsqueeze", IMAGE, axes=[0], opset=11)),
    (XTCL, "transpose2:channel-shuffle", shuffle(0, 2, 1, 3, 4), shuffle(0, 1, 2, 4, 3)),
    (XTCL, "log_softmax:last-axis", op("LogSoftmax", IMAGE, axis=1), op("LogSoftmax", IMAGE, axis=3)),
    (XTCL, "matmul_v2:ranks", op("MatMul", f32(4), weights(4, 5)), op("MatMul", f32(2, 3, 4), weights(4, 5))),
    (
        XTCL,
        "matmul_v2:batches",
        op("MatMul", f32(2, 1, 3, 3), f32(2, 4, 3, 3)),
        op("MatMul", f32("n", 4, 3, 3), f32("n", 4, 3, 3)),
    ),
    (XTCL, "pad3d:mode", op("Pad", IMAGE, SPATIAL, mode="reflect"), op("Pad", IMAGE, SPATIAL)),
    (
        XTCL,
        "range:known-bounds",
        op("Range", scalar(0), f32(), scalar(1)),
        net("Range a b a -> r", "Add x r -> y", a=scalar(1), b=scalar(7)),
    ),
    (
        XTCL,
        "conv2d_transpose:groups",
        op("ConvTranspose", IMAGE, weights(4, 2, 3, 3), group=2, **WINDOW),
        op("ConvTranspose", IMAGE, FILTER, **WINDOW),
    ),
    (
        XTCL,
        "conv2d_transpose:output-padding",
        op("ConvTranspose", IMAGE, FILTER, kernel_shape=[3, 3], strides=[2, 2], output_padding=[1, 1]),
        op("ConvTranspose", IMAGE, FILTER, kernel_shape=[3, 3], strides=[2, 2]),
    ),
    (
        XTCL,
        "bilinear_interp_v2:align-mode",
        op("Resize", IMAGE, *SIZES, mode="linear"),
        op("Resize", IMAGE, *SIZES, **CORNERS),
    ),
    (XTCL, "lookup_table_v2:index-rank", op("Gather", weights(5, 3), i64(2, 2)), op("Gather", weights(5, 3), i64(4))),
    (XPU, "less_than:operand-order", op("Less", f32(6), IMAGE), op("Greater", IMAGE, f32(6))),
    (XPU, "cast:output-dtype", op("Cast", IMAGE, to=10), op("Cast", IMAGE, to=7)),
    (XPU, "top_k_v2:axis", top_k(axis=0), top_k(axis=-1)),
    (XPU, "top_k_v2:largest", top_k(largest=0), top_k()),
    (
        XPU,
        "slice:not-empty",
        op("Slice", IMAGE, ints(2), ints(2), ints(1)),
        op("Slice", IMAGE, ints(2), ints(3), ints(1)),
    ),
    ("npu-bridge", "scale:rank", op("Neg", f32(3)), op("Neg", f32(1, 3))),
    ("xpu-bridge", "reshape2:constant-shape", op("Reshape", IMAGE, i64(2)), op("Reshape", IMAGE, ints(4, 36))),
    (
        "xpu-bridge",
        "bilinear_interp_v2:constant-size",
        op("Resize", IMAGE, None, floats(1, 1, 2, 2), **CORNERS),
        op("Resize", IMAGE, *SIZES, **CORNERS),
    ),
]


@pytest.mark.parametrize(("target", "cause", "breaks", "passes"), LIMITS, ids=[f"{row[0]}-{row[1]}" for row in LIMITS])
def test_limit(target, cause, breaks, passes):
    assert cause in causes(check(breaks, target))
    assert not causes(check(passes, target))


def paddle_op(name, *shapes, **attributes):
    """For ops that X2Paddle never makes."""
    inputs, out = tuple(Tensor("x", "float32", shape) for shape in shapes), Tensor("y", "float32", shapes[0])
    return Model(
        "onnx", (Graph("main", (Node(name, "paddle", 0, 0, "", inputs, (out,), attributes),), inputs, (out,)),)
    )


@pytest.mark.parametrize(
    ("target", "name", "limit", "breaks", "passes"),
    [
        (KIRIN, "hard_sigmoid", "coefficients", {"slope": 1 / 6, "offset": 0.5}, {"slope": 0.2, "offset": 0.5}),
        (KIRIN, "hard_swish", "coefficients", {"threshold": 5.0, "offset": 3.0}, {"threshold": 6.0, "offset": 3.0}),
        (KIRIN, "norm", "epsilon", {"epsilon": 1e-10, "axis": 1}, {"epsilon": 1e-3, "axis": 1}),
        (KIRIN, "pad2d", "mode", {"mode": "edge"}, {"mode": "reflect"}),
        (KIRIN, "swish", "beta", {"beta": 2.0}, {"beta": 1.0}),
        (KIRIN, "fusion_elementwise_add_activation", "activation", {"act_type": "tanh"}, {"act_type": "relu1"}),
        (XTCL, "fusion_elementwise_add_activation", "activation", {"act_type": "relu1"}, {"act_type": "relu6"}),
        (XTCL, "flatten2", "axis", {"axis": 2}, {"axis": 1}),
        (XTCL, "flatten_contiguous_range", "last-axis", {"stop_axis": 2}, {"stop_axis": 3}),
    ],
)
def test_limit_of_an_op_that_only_paddle_writes(target, name, limit, breaks, passes):
    results = [
        check_model(paddle_op(name, (1, 4, 6, 6), **values), CATALOG.target(target)) for values in (breaks, passes)
    ]
    assert list(map(causes, results)) == [{limit}, set()]


@pytest.mark.parametrize(
    ("target", "proto", "verdict", "codes"),
    [
        (KIRIN, add("float32"), "pass", []),
        (KIRIN, add("int32"), "unknown", ["undetermined"]),
        (KIRIN, add("float16"), "fail", ["unsupported-dtype"]),
        (XTCL, add("int64"), "unknown", ["undetermined"]),
        (XTCL, add("float64"), "fail", ["unsupported-dtype"]),
        (XTCL, op("Reshape", ("uint8", [4]), ints(2, 2)), "fail", ["unsupported-dtype"]),
        (KIRIN, op("Gather", weights(5, 3), i64(2, 2)), "pass", []),
        (XPU, add("int64"), "pass", []),
        (XPU, add("float16"), "pass", ["caveat"]),
        (XPU, add("float64"), "fail", ["unsupported-dtype"]),
        (XPU, op("Div", i64(3), i64(3)), "pass", ["host-fallback"]),
        (XPU, op("Reshape", ("bool", [4]), ints(2, 2)), "pass", ["host-fallback"]),
        (KIRIN, op("Sqrt", IMAGE), "pass", ["host-fallback"]),
        (KIRIN, op("Sqrt", ("float64", [3])), "fail", ["unsupported-dtype"]),
        (KIRIN, op("Ceil", IMAGE), "fail", ["unsupported-op"]),
        (KIRIN, op("Softsign", IMAGE), "fail", ["unsupported-op"]),
        (XTCL, op("Softsign", IMAGE), "pass", ["host-fallback"]),
        (KIRIN, op("ConvTranspose", IMAGE, weights(4, 1, 3, 3), group=4, **WINDOW), "pass", []),
        (XTCL, op("ConvTranspose", IMAGE, weights(4, 1, 3, 3), group=4, **WINDOW), "fail", ["unsupported-op"]),
        ("npu-bridge", op("Sqrt", IMAGE), "pass", []),
        ("npu-bridge", op("MatMul", IMAGE, IMAGE), "pass", ["host-fallback"]),
        ("npu-bridge", op("Gemm", f32(2, 3), weights(3, 4), weights(4)), "pass", []),
        ("npu-bridge", op("Pad", IMAGE, SPATIAL), "fail", ["unsupported-op"]),
        ("npu-bridge", op("Log", IMAGE), "pass", []),
        ("npu-bridge@pr2735", op("Log", IMAGE), "pass", ["host-fallback"]),
        ("xpu-bridge", op("Sigmoid", IMAGE), "pass", ["host-fallback"]),
        ("xpu-bridge", op("MatMul", IMAGE, IMAGE), "fail", ["unsupported-op"]),
    ],
)
def test_verdict(target, proto, verdict, codes):
    result = check(proto, target)
    assert (result.verdict, sorted({finding.code for finding in result.findings})) == (verdict, codes)


def test_a_broken_limit_aborts_on_the_device_instead_of_falling_back():
    result = check(op("Softplus", IMAGE), KIRIN)
    assert [finding.code for finding in result.findings] == ["op-limit"]
    assert (result.placement.device_nodes, result.placement.host_nodes) == (1, 0)


def test_a_bridge_that_cannot_build_an_op_runs_its_whole_subgraph_on_the_host():
    result = check(net("Relu x -> t", "Reshape t five -> y", five=ints(1, 2, 2, 6, 6)), "npu-bridge")
    assert causes(result, "warning", "error") == {"reshape2:rank"}
    assert (result.placement.device_nodes, result.placement.host_nodes, result.placement.device_subgraphs) == (0, 2, 0)


@pytest.mark.parametrize(
    ("target", "kernels"),
    [(KIRIN, 80), (XTCL, 101), (XPU, 190), ("npu-bridge", 49), ("xpu-bridge", 27), ("npu-bridge@pr2735", 36)],
)
def test_op_count(target, kernels):
    table = CATALOG.target(target)
    assert sum(map(table.has_kernel, table.entries())) == kernels


def test_json_gives_the_placement(oplint, tmp_path):
    path = save(net("Relu x -> a", "Sqrt a -> b", "Tanh b -> y"), tmp_path / "island.onnx")
    run = oplint("check", path, "-t", "npu", "--format", "json")
    [result] = json.loads(run.stdout)["results"]
    assert (run.exit_code, result["target"], result["predicted"]) == (0, KIRIN, True)
    assert result["placement"].items() >= {"device_nodes": 2, "host_nodes": 1, "device_subgraphs": 2}.items()


def test_a_misspelt_pass_is_a_table_error(oplint, tmp_path):
    table = tmp_path / "mine.toml"
    table.write_text('[target]\nid = "mine"\nextends = "kirin-npu"\nsettings.passes = "fc_fuze"\n')
    run = oplint("check", save(op("Relu", IMAGE), tmp_path / "m.onnx"), "--rules", table, "-t", "mine")
    assert run.exit_code == 2
    assert "Did you mean 'fc_fuse'?" in run.stdout + run.stderr


def test_a_quantised_model_fails_for_that_alone():
    proto = net(
        *(
            "QuantizeLinear x s z -> q",
            "Transpose q -> t",
            "DequantizeLinear t s z -> d",
            "DequantizeLinear w s z -> f",
        ),
        ("Conv d f -> y", WINDOW),
        x=f32(4, 4, 4, 4),
        s=scalar(0.1),
        z=scalar(0, "int8"),
        w=FILTER.astype("int8"),
    )
    result = check(proto, KIRIN)
    assert causes(result) == {"x2paddle:quantised"}
    assert {finding.op for finding in result.findings} == {"QuantizeLinear", "DequantizeLinear"}


def test_what_would_also_stop_the_float_model_is_reported_with_the_quantisation():
    proto = net("DequantizeLinear x s -> d", "Softplus d -> y", x=("int8", [4]), s=scalar(0.1))
    assert causes(check(proto, KIRIN)) == {"x2paddle:quantised", "softplus:threshold"}


@pytest.mark.parametrize("target", [KIRIN, XTCL])
def test_arithmetic_on_an_open_batch_is_not_data(target):
    steps = ("Shape x -> s", "Gather s i -> n", "Unsqueeze n a -> u", ("Concat u rest -> c", {"axis": 0}))
    proto = net(*steps, "Reshape x c -> y", x=f32("n", 4, 6), i=scalar(0, "int64"), a=ints(0), rest=ints(-1))
    assert causes(check(proto, target)) == {"reshape2:known-shape"}


def test_int64_data_is_still_unknown():
    assert check(op("Gather", i64(4), ints(0)), KIRIN).verdict == "unknown"


def test_a_tensor_of_unknown_type_is_reported_once():
    proto = net(("Mystery x -> t", {"domain": "acme"}), "Relu t -> y")
    assert causes(check(proto, KIRIN), "unknown") == {"relu:unknown-dtype"}
