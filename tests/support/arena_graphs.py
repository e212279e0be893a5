"""Seeded random models that exercise the memory plan. They load, but are not meant to compute anything."""

import random
import struct

import numpy as np
from support.tflite_builder import build, const, graph, one_op, op, tensor


def random_graph(seed, control_flow=True, offline=False):
    """Skip connections, dead ends, unused and variable tensors, scratch, and bodies that are nested and shared."""
    rng = random.Random(seed)
    graphs = {}
    _random_subgraph(rng, graphs, 0, depth=2 if control_flow else 0)
    ordered = [graphs[number] for number in sorted(graphs)]
    if not offline:
        return build(*ordered)
    tensors = [each for subgraph in ordered for each in subgraph.tensors]
    offsets = [-1 if each.data or rng.random() < 0.6 else 16 * rng.randrange(40) for each in tensors]
    return build(*ordered, metadata={"OfflineMemoryAllocation": offline_plan(offsets)})


def offline_plan(offsets):
    return struct.pack(f"<3I{len(offsets)}i", 1, 0, len(offsets), *offsets)


def _random_subgraph(rng, graphs, number, depth):
    """Every subgraph takes one float32[4] and returns another, so that any can be any IF's branch."""
    graphs[number] = None
    first, last = _vector(4), _vector(4)
    live, ops, callable_bodies = [first], [], []
    if number == 0:
        live += [tensor(shape=(rng.randint(1, 40),), variable=True) for _ in range(rng.randint(0, 2))]

    def body():
        if callable_bodies and rng.random() < 0.4:
            return rng.choice(callable_bodies)
        callable_bodies.append(len(graphs))
        _random_subgraph(rng, graphs, len(graphs), depth - 1)
        return callable_bodies[-1]

    for _ in range(rng.randint(1, 14 if number == 0 else 4)):
        source, kind = rng.choice(live[-3:] if rng.random() < 0.6 else live), rng.random()
        if depth and kind < 0.15:
            result = _vector(4)
            branches = {"then_subgraph_index": body(), "else_subgraph_index": body()}
            ops.append(op("IF", [const([True]), first], [result], **branches))
        elif kind < 0.3:
            result = _vector(1)
            ops.append(op("REDUCE_MAX", [source, const([0])], [result], keep_dims=True))
        elif kind < 0.65 or source.shape[0] > 200:
            result = _vector(source.shape[0])
            ops.append(op("NEG", [source], [result]))
        else:
            other = rng.choice(live)
            result = _vector(source.shape[0] + other.shape[0])
            ops.append(op("CONCATENATION", [source, other], [result], axis=0))
        live.append(result)
    ops.append(op("NEG", [first], [last]))
    outputs = [last, *(rng.sample(live, rng.randint(0, 2)) if number == 0 else ())]
    unused = [_vector(rng.randint(1, 60)) for _ in range(rng.randint(0, 2))]
    tensors = list(dict.fromkeys([*live, last, *unused, *(each for node in ops for each in node.inputs)]))
    rng.shuffle(tensors)  # the order breaks ties between equal sizes
    graphs[number] = graph(ops, [first], outputs, tensors=tensors)


def _vector(length):
    return tensor(shape=(length,))


def convolution(name, image, kernel, outputs, stride=(1, 1), padding="SAME", dilation=1, weights="int8"):
    """An int8 convolution of an (height, width, channels) image; `outputs` is a depthwise one's multiplier."""
    depthwise = name == "DEPTHWISE_CONV_2D"
    channels = image[2] * outputs if depthwise else outputs
    reach = [1 if padding == "SAME" else (size - 1) * dilation + 1 for size in kernel]
    height, width = ((image[axis] + stride[axis] - reach[axis]) // stride[axis] for axis in (0, 1))
    shape = (1, *kernel, channels) if depthwise else (channels, *kernel, image[2])
    operands = [
        tensor("int8", (1, *image), 0.5),
        const(np.ones(shape), weights, [0.5] * channels, axis=3 if depthwise else 0),
        const(np.zeros(channels), "int32", [0.25] * channels),
    ]
    options = {"stride_h": stride[0], "stride_w": stride[1], "padding": padding}
    options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
    options |= {"depth_multiplier": outputs} if depthwise else {}
    return one_op(name, operands, [tensor("int8", (1, height, width, channels), 1.0)], **options)
