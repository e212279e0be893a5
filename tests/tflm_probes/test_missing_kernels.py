"""The table lists a kernel for exactly the ops that the real runtime has."""

import pytest
from support.probe import blockers, run
from support.tflite_builder import BUILTINS, one_op, tensor

from oplint.tables import Catalog

TFLM = Catalog(()).target("tflm")
KERNELS = [entry for entry in TFLM.entries() if entry.supported]


def is_registered(name):
    return "Failed to get registration" not in run(one_op(name, [tensor()], [tensor()]), [], 0).log


def test_builtin_kernels():
    registered = {name for name in BUILTINS if name != "CUSTOM" and is_registered(name)}
    assert registered == {entry.op for entry in KERNELS if not entry.custom}
    assert len(registered) == 100


def test_custom_kernels():
    custom = [entry.op for entry in KERNELS if entry.custom and entry.register]
    assert len(custom) == 17
    assert all(map(is_registered, custom))
    assert not is_registered("ethos-u")


def test_a_kernel_that_only_the_wheel_has():
    def classifier(inputs, outputs):
        return one_op("BasicClassifier", [tensor() for _ in range(inputs)], [tensor() for _ in range(outputs)])

    assert [each.code for each in blockers(classifier(3, 2))] == ["undetermined"]
    assert [each.code for each in blockers(classifier(3, 2), "esp32")] == ["custom-op"]
    for model, refusal in ((classifier(2, 2), "NumInputs"), (classifier(3, 1), "NumOutputs")):
        assert refusal in run(model, [], 0).log
        assert [each.cause for each in blockers(model)] == ["operand-count"]


@pytest.mark.parametrize(
    "entry", [entry for entry in TFLM.entries() if not entry.supported], ids=lambda entry: entry.op
)
def test_an_op_without_a_kernel_has_a_fix_and_no_method(entry):
    assert entry.op in BUILTINS
    assert entry.fix
    assert entry.register is None
