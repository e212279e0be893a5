import numpy as np
import pytest
from onnx import AttributeProto, helper
from support.onnx_builder import build, graph, node, read

from oplint.errors import ModelError

ROW = ("float32", [1, 10])


def function(name, nodes, **more):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, opsets, **more)


def call(op, source, result, **attributes):
    return node(op, source, result, domain="local", **attributes)


def test_branches_share_outer_tensors_and_may_reuse_a_name():
    branches = {
        "else_branch": graph([node("Cast", "x", "t", to=7), node("Cast", "t", "r", to=1)]),
        "then_branch": graph([node("Relu", "x", "t"), node("Neg", "t", "r")]),
    }
    model = read(build([node("If", "flag", "y", **branches)], {"x": ROW, "flag": ("bool", [])}))
    main = model.graphs[0]
    then, otherwise = (model.graphs[index].nodes[0] for index in main.nodes[0].subgraphs)
    assert (then.op, then.graph, then.outputs[0].dtype) == ("Relu", 1, "float32")
    assert (otherwise.op, otherwise.graph, otherwise.outputs[0].dtype) == ("Cast", 2, "int64")
    assert then.inputs[0] is otherwise.inputs[0] is main.inputs[0]
    assert (main.outputs[0].dtype, main.outputs[0].shape) == ("float32", (1, 10))


def test_a_node_waits_for_what_its_body_reads():
    branch = graph([node("Neg", "late", "r")])
    steps = [node("If", "flag", "y", then_branch=branch, else_branch=branch), node("Relu", "x", "late")]
    model = read(build(steps, {"x": ROW, "flag": ("bool", [])}, "y"))
    assert [member.op for member in model.graphs[0].nodes] == ["Relu", "If"]


def test_loop_and_scan_bodies_get_types_from_outside():
    body = graph([node("Tanh", "v", "next"), node("Neg", "x", "each")], dict.fromkeys(["i", "go", "v"]), "go next each")
    loop = read(build([node("Loop", ["n", "", "x"], "last all", body=body)], {"x": ROW, "n": np.int64(3)}))
    assert [(tensor.dtype, tensor.shape) for tensor in loop.graphs[0].outputs] == [
        ("float32", None),
        ("float32", (None, 1, 10)),
    ]
    body = graph([node("Add", "s e", "next"), node("Neg", "next", "each")], dict.fromkeys("se"), "next each")
    operands = {"s0": ("int32", [2]), "xs": ("int32", [5, 2])}
    scan = read(build([node("Scan", "s0 xs", "last all", body=body, num_scan_inputs=1)], operands))
    assert [(tensor.dtype, tensor.shape) for tensor in scan.graphs[0].outputs] == [("int32", (2,)), ("int32", (5, 2))]


def test_local_functions_are_inlined_with_their_attributes():
    leaky = node("LeakyRelu", "a", "b", name="leaky")
    leaky.attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT))
    functions = [function("Act", [leaky], attribute_protos=[helper.make_attribute("slope", 0.5)])]
    steps = [call("Act", "x", "t", name="one", slope=0.25), call("Act", "t", "y", name="two")]
    first, second = read(build(steps, {"x": ROW}, functions=functions)).nodes
    assert [(each.op, each.name, each.attributes["alpha"]) for each in (first, second)] == [
        ("LeakyRelu", "one/leaky", 0.25),
        ("LeakyRelu", "two/leaky", 0.5),
    ]
    assert second.inputs[0] is first.outputs[0]
    assert (second.outputs[0].name, second.outputs[0].dtype) == ("y", "float32")


def test_a_function_that_calls_itself_is_refused():
    with pytest.raises(ModelError, match="call themselves"):
        read(build([call("F", "x", "y")], {"x": ROW}, functions=[function("F", [call("F", "a", "b")])]))


def test_functions_that_multiply_are_refused_before_they_are_inlined():
    functions = [function(f"F{n}", [call(f"F{n + 1}", "a", "t"), call(f"F{n + 1}", "t", "b")]) for n in range(60)]
    with pytest.raises(ModelError, match="more than 1,000,000 nodes"):
        read(build([call("F0", "x", "y")], {"x": ROW}, functions=functions))
