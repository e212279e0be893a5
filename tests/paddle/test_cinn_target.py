"""CINN: Resize is judged directly, and everything else through X2Paddle."""

import pytest
from support.onnx_builder import floats, ints, node
from support.paddle_models import CATALOG, IMAGE, causes, check, f32, i64, net, op

PIXELS = ("int32", [1, 3, 6, 6])
TWICE = floats(1, 1, 2, 2)
FLOOR = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


def resize(data=PIXELS, scales=TWICE, sizes=None, opset=19, **attributes):
    return op("Resize", data, None, *((scales,) if sizes is None else (None, sizes)), opset=opset, **attributes)


@pytest.mark.parametrize(
    "proto",
    [
        resize(**FLOOR),
        resize(),  # at a whole factor, the default rounding picks the same pixels
        resize(("int32", ["n", 3, "h", "w"])),
        resize(mode="linear"),
        resize(mode="linear", coordinate_transformation_mode="pytorch_half_pixel"),
        resize(mode="linear", antialias=1),
        resize(mode="cubic"),  # which X2Paddle refuses
        resize(sizes=ints(1, 3, 4, 9), **FLOOR),
        resize(scales=floats(2, 2), axes=[2, 3], mode="linear"),
        op("Resize", PIXELS, TWICE, opset=10),
    ],
)
def test_resize_passes_with_a_warning(proto):
    result = check(proto, "cinn")
    assert [(finding.code, finding.cause) for finding in result.findings] == [("caveat", "builder-only")]


@pytest.mark.parametrize(
    ("proto", "code", "cause"),
    [
        (resize(IMAGE), "unsupported-dtype", "dtypes:X=float32"),
        (resize(("uint8", [1, 3, 6, 6])), "unsupported-dtype", "dtypes:X=uint8"),
        (resize(("int32", [1, 3, 6]), floats(1, 1, 2)), "op-limit", "rank"),
        (resize(scales=floats(1, 2, 2, 1)), "op-limit", "height-and-width-only"),
        (resize(("int32", ["n", 3, 6, 6]), floats(2, 1, 2, 2)), "op-limit", "height-and-width-only"),
        (resize(sizes=ints(1, 3, 4, 4)), "wrong-result", "nearest-sampling"),
        (resize(coordinate_transformation_mode="asymmetric", nearest_mode="ceil"), "wrong-result", "nearest-sampling"),
        (resize(mode="linear", coordinate_transformation_mode="align_corners"), "wrong-result", "half-pixel-sampling"),
        (resize(mode="linear", scales=floats(1, 1, 1.3, 1.3)), "wrong-result", "half-pixel-sampling"),
        (op("Resize", PIXELS, TWICE, mode="linear", opset=10), "wrong-result", "half-pixel-sampling"),
        (resize(mode="cubic", cubic_coeff_a=-0.5), "wrong-result", "cubic-kernel"),
        (resize(mode="cubic", exclude_outside=1), "wrong-result", "cubic-kernel"),
        (resize(mode="linear", scales=floats(1, 1, 0.5, 0.5), antialias=1), "wrong-result", "no-antialias"),
        (op("Unsqueeze", IMAGE, ints(0)), "wrong-result", "unsqueeze2:axes-attribute"),
        (op("Reshape", IMAGE, i64(2)), "wrong-result", "reshape2:constant-shape"),
        (op("LeakyRelu", IMAGE, alpha=0.1), "unsupported-op", "leaky_relu:no-kernel"),
        (op("Add", i64(3), i64(3)), "undetermined", "elementwise_add:dtypes:X=int64,Y=int64"),
    ],
)
def test_finding(proto, code, cause):
    findings = check(proto, "cinn").findings
    assert [(finding.code, finding.cause) for finding in findings if finding.code != "caveat"] == [(code, cause)]


def test_sizes_that_are_only_known_at_run_time_do_not_pass():
    assert "fixed-size" in causes(check(resize(sizes=i64(4), **FLOOR), "cinn"))


def test_the_ops_around_resize_go_through_x2paddle():
    result = check(net("Ceil x -> t", "Resize t roi s -> y", x=f32(1, 3, 6, 6), roi=floats(), s=TWICE), "cinn")
    assert result.needed_ops == ("Resize", "ceil")
    assert result.placement is None


def test_every_mapper_is_listed():
    target = CATALOG.target("cinn")
    assert sum(target.has_kernel(entry) and entry.vocabulary == "paddle" for entry in target.entries()) == 133 + 46


def test_sizes_that_copy_an_open_batch_pass():
    steps = ("Shape x -> s", "Slice s zero two -> lead", ("Concat lead size -> sizes", {"axis": 0}))
    proto = net(*steps, x=("int32", ["n", 3, 6, 6]), zero=ints(0), two=ints(2), size=ints(12, 12), outputs=["y"])
    proto.graph.node.append(node("Resize", ["x", "", "", "sizes"], "y", mode="linear"))
    assert check(proto, "cinn").verdict == "pass"


@pytest.mark.parametrize(("mode", "expected"), [("nearest", set()), ("linear", {"half-pixel-sampling"})])
def test_upsample_is_judged_as_resize(mode, expected):
    assert causes(check(op("Upsample", PIXELS, TWICE, mode=mode, opset=9), "cinn")) == expected
