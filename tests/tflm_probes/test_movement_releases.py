"""Where releases of the ESP port differ in their data-movement kernels, as read from each tag."""

import pytest
from support.movement_cases import case
from support.probe import blockers
from support.tflite_builder import build, const, one_op, op, tensor

from oplint.tables import Catalog

RELEASES = Catalog(()).target("esp32").header.releases


def cast(source, destination):
    return one_op("CAST", [tensor(source)], [tensor(destination)])


def nearest(size):
    operands = [tensor(shape=(1, 4, 4, 1)), const([size, size])], [tensor(shape=(1, size, size, 1))]
    return one_op("RESIZE_NEAREST_NEIGHBOR", *operands, half_pixel_centers=True)


def codes(model, release="1.4.0"):
    return [finding.code for finding in blockers(model, f"esp32@{release}")]


@pytest.mark.parametrize(
    ("model", "code", "cured"),
    [
        pytest.param(cast("bool", "int32"), "wrong-result", "1.3.0", id="cast from bool"),
        pytest.param(cast("int32", "uint32"), "wrong-result", "1.3.0", id="cast to uint32"),
        pytest.param(case("EXPAND_DIMS", "int16").model, "unsupported-dtype", "1.3.1", id="int16 expand"),
        pytest.param(case("RESHAPE", "uint16").model, "unsupported-dtype", "1.3.2", id="uint16 reshape"),
        pytest.param(case("PACK", "int16").model, "unsupported-dtype", "1.3.4", id="int16 pack"),
        pytest.param(case("UNPACK", "int16").model, "unsupported-dtype", "1.3.4", id="int16 unpack"),
        pytest.param(case("TRANSPOSE", "int16").model, "unsupported-dtype", "1.3.4", id="int16 transpose"),
        pytest.param(case("REVERSE_V2").model, "unsupported-op", "1.3.4", id="reverse"),
        pytest.param(case("DYNAMIC_UPDATE_SLICE").model, "unsupported-op", "1.3.5", id="update slice"),
        pytest.param(nearest(6), "wrong-result", "1.3.7", id="half-pixel centres"),
        pytest.param(case("LESS", shape=(2,) * 5).model, "op-limit", "1.3.8", id="5-D comparison"),
        pytest.param(case("LOGICAL_OR", "bool", (2,) * 5).model, "op-limit", "1.3.8", id="5-D logic"),
    ],
)
def test_a_later_release_cures_it_and_is_named(model, code, cured):
    (finding,) = blockers(model, f"esp32@{RELEASES[RELEASES.index(cured) - 1]}")
    assert finding.code == code
    assert f"release {cured}" in finding.fix
    assert codes(model, cured) == []


def test_whole_number_enlargement_never_depended_on_half_pixel_centres():
    assert codes(nearest(8), "1.0.0") == []


def test_fill_took_computed_dims_until_1_3_4():
    dims = tensor("int32", (2,))
    model = build([op("SHAPE", [tensor()], [dims]), op("FILL", [dims, const(0.0)], [tensor(signature=(-1, 4))])])
    assert (codes(model, "1.3.3"), codes(model, "1.3.4")) == ([], ["op-limit"])


def test_concatenation_refuses_a_rescale_that_it_once_ignored():
    model = case("CONCATENATION", "int8").with_outputs(scale=0.1).model
    assert (codes(model, "1.3.2"), codes(model, "1.3.3")) == (["wrong-result"], ["op-limit"])


def test_the_port_lags_the_wheel():
    for model in (cast("float32", "bool"), case("SELECT_V2", shape=(2,) * 6).model, case("ARG_MIN", shape=()).model):
        assert blockers(model) == []
        assert len(codes(model)) == 1


def test_the_port_asserts_that_slice_bounds_are_vectors():
    subject = case("SLICE", shape=(4,)).with_input(1, const(1)).with_input(2, const(1))
    subject.probe()
    assert [finding.cause for finding in blockers(subject.model, "esp32")] == ["index-vectors"]
