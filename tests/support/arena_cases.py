"""Small models that reach every kernel's allocations. tests/arena/measured.json holds what each really needs.

Most tensors carry many scales and are not model inputs or outputs. That makes Prepare's temporaries the peak, so a
figure is right only if the kernel's row opens the right tensors.
"""

import numpy as np
from support.arena_graphs import convolution, random_graph
from support.tflite_builder import TYPES, build, const, graph, op, tensor

IMAGE = (1, 4, 4, 4)
WINDOW = {"padding": "SAME", "stride_w": 1, "stride_h": 1}
POOL = WINDOW | {"filter_width": 2, "filter_height": 2}


def wide(dtype="float32", shape=IMAGE, scale=0.5, zero_point=0, **fields):
    return tensor(dtype, shape, [scale] * 40, zero_point, **fields)


def narrow(dtype, shape=IMAGE, scale=0.5, zero_point=0, **fields):
    return tensor(dtype, shape, scale, zero_point, **fields)


def ints(*values):
    return const(values[0] if len(values) == 1 and isinstance(values[0], list) else values, "int32")


def ones(dtype, shape, scale=None, **fields):
    return const(np.ones(shape), dtype, scale, **fields)


def _operands(dtype, count, shape=IMAGE):
    return [wide(dtype, shape) for _ in range(count)]


def _elementwise():
    unary = "CEIL COS EXP FLOOR LOG NEG ROUND SIN SQRT SQUARE ZEROS_LIKE ABS RSQRT ELU HARD_SWISH LEAKY_RELU LOGISTIC"
    for name in f"{unary} RELU RELU6 TANH L2_NORMALIZATION CAST RESHAPE SQUEEZE".split():
        shape = (4, 4, 4)
        yield op(name, _operands("float32", 1, shape), _operands("float32", 1, shape))
    for name in ("ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
        yield op(name, _operands("float32", 2), [wide()])
    yield op("PRELU", _operands("float32", 2), [wide()])
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        yield op(name, _operands("float32", 2), [wide("bool")])
    for name, count in (("LOGICAL_AND", 2), ("LOGICAL_OR", 2), ("LOGICAL_NOT", 1)):
        yield op(name, _operands("bool", count), [wide("bool")])
    yield op("SELECT_V2", [wide("bool"), wide(), wide()], [wide()])
    yield op("QUANTIZE", [wide()], [narrow("int8")])
    yield op("DEQUANTIZE", [wide("int8")], [wide()])
    for dtype, make in (("float32", wide), ("int8", narrow)):
        yield op("ADD_N", [make(dtype) for _ in range(5)], [make(dtype)])
        yield op("CUMSUM", [make(dtype), ints(1)], [make(dtype)])
        yield op("LOG_SOFTMAX", [make(dtype)], [make(dtype, scale=1 / 16, zero_point=127)])
    for dtype, scale, zero_point in (("float32", 1, 0), ("int8", 2**-8, -128), ("int16", 2**-15, 0)):
        yield op("SOFTMAX", [narrow(dtype, (2, 50))], [narrow(dtype, (2, 50), scale, zero_point)], beta=1.0)
    yield op("SOFTMAX", [narrow("int8", (50,))], [narrow("int8", (50,), 2**-8, -128)], beta=1.0)


def _movement():
    paddings, padded, halved = ints([[0, 0], [1, 1], [1, 1], [0, 0]]), (1, 6, 6, 4), (1, 2, 2, 4)
    yield op("PAD", [wide(), paddings], [wide(shape=padded)])
    yield op("PADV2", [wide(), paddings, wide(shape=(1,))], [wide(shape=padded)])
    yield op("MIRROR_PAD", [wide(), paddings], [wide(shape=padded)], mode="REFLECT")
    for dtype in ("float32", "int8"):
        yield op("CONCATENATION", _operands(dtype, 5), [wide(dtype, (5, 4, 4, 4))], axis=0)
    yield op("PACK", _operands("float32", 2), [wide(shape=(2, *IMAGE))], values_count=2)
    yield op("UNPACK", [wide()], [wide(shape=IMAGE[1:])], num=1)
    yield op("SPLIT", [ints(0), wide()], [wide()], num_splits=1)
    yield op("SPLIT_V", [wide(), ints(1), ints(0)], [wide()], num_splits=1)
    yield op("SLICE", [wide(), ints(0, 0, 0, 0), ints(*IMAGE)], [wide()])
    yield op("STRIDED_SLICE", [wide(), ints(0, 0, 0, 0), ints(*IMAGE), ints(1, 1, 1, 1)], [wide()])
    yield op("TRANSPOSE", [wide(), ints(0, 2, 1, 3)], [wide()])
    yield op("REVERSE_V2", [wide(), ints(1)], [wide()])
    yield op("EXPAND_DIMS", [wide(), ints(0)], [wide(shape=(1, *IMAGE))])
    yield op("SHAPE", [wide()], [wide("int32", (4,))])
    yield op("FILL", [ints(*IMAGE), wide(shape=())], [wide()])
    yield op("BROADCAST_TO", [wide(shape=(4,)), ints(*IMAGE)], [wide()])
    yield op("BROADCAST_ARGS", _operands("int32", 2, (4,)), [wide("int32", (4,))])
    yield op("DYNAMIC_UPDATE_SLICE", [wide(), wide(shape=halved), ints(0, 0, 0, 0)], [wide()])
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        yield op(name, [wide(), ints(2, 2)], [wide(shape=halved)])
    for name in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"):
        yield op(name, [wide(), ints(1, 1), ints([[0, 0], [0, 0]])], [wide()])
    for name in ("ARG_MAX", "ARG_MIN"):
        yield op(name, [wide(), ints(3)], [wide("int32", IMAGE[:3])], output_type="int32")


def _resizing():
    """Where the kernel allows it, the file understates the output's shape."""
    large, stale = (1, 16, 16, 16), (1, 1, 1, 1)
    yield op("RESHAPE", [tensor(shape=large)], [tensor(shape=(2, -1))])
    yield op("RESHAPE", [tensor(shape=(1,))], [tensor(shape=(0,))])
    yield op("GATHER", [tensor(shape=large), ints(0, 1, 2)], [tensor(shape=stale)], axis=-2)
    yield op("GATHER_ND", [tensor(shape=large), ints([[0], [0], [0]])], [tensor(shape=stale)])
    yield op("DEPTH_TO_SPACE", [tensor(shape=large)], [tensor(shape=stale)], block_size=2)
    yield op("SPACE_TO_DEPTH", [tensor(shape=large)], [tensor(shape=stale)], block_size=2)
    yield op("L2_POOL_2D", [tensor(shape=large)], [tensor(shape=stale)], **POOL | {"padding": "VALID"})
    yield op("EMBEDDING_LOOKUP", [ints(0, 1), tensor(shape=(9, 100))], [tensor(shape=(5, 100))])


def _layers():
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield op(name, [wide()], [wide()], **POOL)
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"):
        for dtype in ("float32", "int8"):
            yield op(name, [wide(dtype), ints(1, 2)], [wide(dtype, (1, 4))])
    yield op("MEAN", [narrow("int16", (1, 4, 300)), ints(1)], [narrow("int16", (1, 300))])
    yield op("REDUCE_ALL", [wide("bool"), ints(1, 2)], [wide("bool", (1, 4))])
    for dtype, weights, bias in (("float32",) * 3, ("int8", "int8", "int32"), ("int16", "int8", "int64")):
        scales = None if dtype == "float32" else [0.5] * 60
        biases, result = ones(bias, (60,), scales and [0.25] * 60), narrow(dtype, (1, 4, 4, 60))
        filters = ones(weights, (60, 1, 1, 4), scales)
        yield op("CONV_2D", [narrow(dtype), filters, biases], [result], **WINDOW)
        depthwise = [narrow(dtype), ones(weights, (1, 1, 1, 60), scales, axis=3), biases]
        yield op("DEPTHWISE_CONV_2D", depthwise, [result], **WINDOW, depth_multiplier=15)
        yield op("TRANSPOSE_CONV", [ints(1, 4, 4, 60), filters, narrow(dtype), biases], [result], **WINDOW)
        dense = [narrow(dtype, (1, 4)), ones(weights, (60, 4), scales), biases]
        yield op("FULLY_CONNECTED", dense, [narrow(dtype, (1, 60))], options={})
        for flip in (False, True):
            matrices = [narrow(dtype, (2, 20, 20)) for _ in range(3)]
            yield op("BATCH_MATMUL", matrices[:2], matrices[2:], adj_x=flip, adj_y=flip)
    short_bias = [ints(*IMAGE), ones("int8", (4, 1, 1, 4), [0.5] * 4), narrow("int16"), ones("int16", (4,), 0.25)]
    yield op("TRANSPOSE_CONV", short_bias, [narrow("int16")], **WINDOW)
    packed = [narrow("int8", (1, 50)), ones("int4", (50, 50), 0.5), None]
    yield op("FULLY_CONNECTED", packed, [narrow("int8", (1, 50))], options={})


def _recurrent():
    for dtype, state, bias, scale in (
        ("float32", "float32", "float32", None),
        ("int8", "int16", "int32", 0.5),
        ("int8", "int16", "int32", [0.5] * 50),
    ):
        for time_major in (False, True):
            batch = 7 if time_major else 2
            matrices = [ones(dtype, (50, 3 if gate < 4 else 50), scale) for gate in range(8)]
            biases = [ones(bias, (50,), scale and 0.25) for _ in range(4)]
            states = [narrow(dtype, (batch, 50), variable=True), narrow(state, (batch, 50), 2**-12, variable=True)]
            inputs = [narrow(dtype, (2, 7, 3)), *matrices, *[None] * 3, *biases, None, None, *states, *[None] * 4]
            yield op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [narrow(dtype, (2, 7, 50))], time_major=time_major)
        if not isinstance(scale, list):
            weights = [ones(dtype, (100, 3), scale), ones(state, (100, 4), scale), ones(bias, (50,), scale and 0.25)]
            inputs = [narrow(dtype, (2, 3)), *weights, narrow(state, (2, 400), variable=True)]
            yield op("SVDF", inputs, [narrow(dtype, (2, 50))], rank=2)


def _custom():
    def vectors(*dtypes):
        return [wide(dtype, (64,)) for dtype in dtypes]

    def flag():
        return wide("bool", ())

    for dtype in ("float32", "int16", "int32"):
        options = {"T": TYPES[dtype], "fft_length": 62}
        yield op("SignalRfft", [tensor(dtype, (62,))], [tensor(dtype, (64,))], options=options)
        yield op("SignalIrfft", vectors(dtype), [wide(dtype, (62,))], options=options)
    yield op(
        "SignalOverlapAdd", [tensor("int16", (3, 2, 10))], [tensor("int16", (3, 4))], T=TYPES["int16"], frame_step=2
    )
    yield op("SignalDelay", [tensor("int16", (3, 9))], [tensor("int16", (3, 9))], delay_length=7)
    framing = {"frame_size": 25, "frame_step": 10, "prefill": False}
    yield op("SignalFramer", [tensor("int16", (3, 20))], [tensor("int16", (3, 2, 25)), flag()], **framing)
    stacking = {"num_channels": 64, "stacker_left_context": 2, "stacker_right_context": 1, "stacker_step": 1}
    yield op("SignalStacker", vectors("int16"), [wide("int16", (256,)), flag()], **stacking)
    yield op("SignalWindow", vectors("int16", "int16"), vectors("int16"), shift=1)
    yield op("SignalEnergy", vectors("int16"), vectors("uint32"), start_index=0, end_index=4)
    yield op("SignalFftAutoScale", vectors("int16"), [*vectors("int16"), wide("int32", ())])
    yield op("SignalFilterBank", vectors("uint32", *["int16"] * 5), vectors("uint64"), num_channels=64)
    yield op("SignalFilterBankLog", vectors("uint32"), vectors("int16"), input_correction_bits=0, output_scale=1)
    yield op("SignalFilterBankSquareRoot", [*vectors("uint64"), wide("int32", ())], vectors("uint32"))
    # The kernel finds its options by position, so all nine must be there.
    smoothing = ("alternate_one_minus_smoothing", "alternate_smoothing", "one_minus_smoothing", "smoothing")
    others = ("clamping", "min_signal_remaining", "smoothing_bits", "spectral_subtraction_bits")
    subtraction = dict.fromkeys(smoothing + others, 0) | {"num_channels": 64}
    yield op("SignalFilterBankSpectralSubtraction", vectors("uint32"), vectors("uint32", "uint32"), **subtraction)
    yield op("SignalPCAN", vectors("uint32", "uint32", "int16"), vectors("uint32"), snr_shift=6)
    yield op("CIRCULAR_BUFFER", [wide("int8", (1, 1, 4, 4))], [wide("int8")], cycles_max=1)
    boxes = [tensor(shape=(1, 30, 4)), tensor(shape=(1, 30, 8)), ones("float32", (30, 4))]
    detection = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 7}
    yield op("TFLite_Detection_PostProcess", boxes, [tensor() for _ in range(4)], **detection)
    for scheme in range(3):
        table = const([scheme, 1, 0, 0, 1, 2, 4, *[0] * 25], "uint8")
        output = tensor("int8", (4, 200), [0.5] * 4, zero_point=1)
        yield op("TFLM_DECODE", [ones("uint8", (200,)), table], [output])


def _control_flow():
    def passing_on(name, dtype="float32"):
        return graph([op(name, [tensor(shape=(1,))] * (2 if dtype == "bool" else 1), [tensor(dtype, (1,))])])

    loop = op("WHILE", [tensor(shape=(1,))], [tensor(shape=(1,))], cond_subgraph_index=1, body_subgraph_index=2)
    yield "WHILE", build([loop], passing_on("LESS", "bool"), passing_on("NEG"))
    choice = [wide("bool", (1,)), tensor(shape=(1,))]
    branch = op("IF", choice, [tensor(shape=(1,))], then_subgraph_index=1, else_subgraph_index=1)
    yield "IF", build([branch], passing_on("NEG"))
    yield "unreached", build(passing_on("NEG"), [op("NEG", [tensor(shape=(300,))], [tensor(shape=(300,))])])

    def handle(name):
        return op("VAR_HANDLE", [], [tensor("resource", ())], container="", shared_name=name)

    first, again, other, state = handle("a"), handle("a"), handle("b"), narrow("int8", (300,))
    main = [op("CALL_ONCE", [], [], init_subgraph_index=1), again, other, op("READ_VARIABLE", again.outputs, [state])]
    main += [op("ASSIGN_VARIABLE", [each.outputs[0], state], []) for each in (again, other)]
    initialiser = [first, op("ASSIGN_VARIABLE", [*first.outputs, ones("int8", (300,), 0.5)], [])]
    yield "variables", build(main, initialiser)


# (image, kernel, outputs or depth multiplier, stride, padding): at least one for each branch of each scratch formula.
_CONVOLUTIONS = {
    "CONV_2D": [
        ((6, 6, 3), (1, 1), 8),
        ((2, 2, 24), (1, 1), 8),
        ((6, 6, 20), (1, 1), 8),
        ((6, 6, 20), (1, 1), 8, (2, 2)),
        ((9, 9, 3), (3, 3), 8, (2, 2)),
        ((9, 9, 8), (3, 3), 8),
        ((9, 9, 8), (3, 3), 8, (1, 1), "VALID"),
        ((9, 9, 8), (3, 3), 8, (1, 1), "SAME", 2),
        ((9, 9, 8), (3, 3), 8, (1, 1), "SAME", 1, "int4"),
        ((20, 20, 1), (3, 3), 8, (1, 1), "VALID"),
        ((20, 20, 1), (3, 3), 8),
        ((240, 320, 1), (3, 3), 4),
        ((241, 321, 1), (3, 3), 4, (2, 2)),
        ((40, 1000, 1), (3, 3), 4),
        ((1, 70000, 1), (1, 3), 2),
    ],
    "DEPTHWISE_CONV_2D": [
        ((9, 9, 16), (3, 3), 1),
        ((9, 9, 16), (3, 3), 1, (1, 1), "VALID"),
        ((10, 10, 16), (3, 3), 1, (2, 2)),
        ((60, 60, 16), (3, 3), 1),
        ((9, 9, 8), (3, 3), 1),
        ((9, 9, 24), (3, 3), 1),
        ((9, 9, 16), (5, 5), 1),
        ((50, 50, 16), (5, 5), 1),
        ((9, 9, 5), (3, 3), 1),
        ((9, 9, 3), (3, 3), 1),
        ((9, 9, 3), (3, 3), 2),
        ((9, 9, 1), (4, 3), 8),
        ((9, 9, 8), (3, 3), 1, (1, 1), "SAME", 1, "int4"),
    ],
}


def kernel_cases():
    """Models that need the same on every chip but for their convolutions, by name."""
    cases = dict(_control_flow())
    for group in (_elementwise, _movement, _resizing, _layers, _recurrent, _custom):
        for node in group():
            number = sum(name.split()[0] == node.name for name in cases) + 1
            cases[f"{node.name} {number}"] = build(graph([node], inputs=[], outputs=[]))
    return cases | {f"graph {seed}": random_graph(seed, offline=seed % 2) for seed in range(6)}


def convolution_cases():
    return {
        f"{name} {' '.join(map(str, row))}": convolution(name, *row)
        for name, rows in _CONVOLUTIONS.items()
        for row in rows
    }
