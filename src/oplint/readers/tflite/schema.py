"""Field numbers and enum names of TFLite's schema."""

from oplint.bundled import bundled_json

SCHEMA = bundled_json("formats/tflite_schema.json")
CUSTOM_OPERATOR = 32


class ModelField:
    VERSION, OPERATOR_CODES, SUBGRAPHS, DESCRIPTION, BUFFERS, METADATA_BUFFER, METADATA, SIGNATURES = range(8)


class OperatorCodeField:
    DEPRECATED_BUILTIN_CODE, CUSTOM_CODE, VERSION, BUILTIN_CODE = range(4)


class SubgraphField:
    TENSORS, INPUTS, OUTPUTS, OPERATORS, NAME = range(5)


class TensorField:
    SHAPE, TYPE, BUFFER, NAME, QUANTIZATION, IS_VARIABLE, SPARSITY, SHAPE_SIGNATURE = range(8)
    EXTERNAL_BUFFER = 10


class QuantizationField:
    MIN, MAX, SCALE, ZERO_POINT, DETAILS_TYPE, DETAILS, QUANTIZED_DIMENSION = range(7)


class OperatorField:
    OPCODE_INDEX, INPUTS, OUTPUTS, OPTIONS_TYPE, OPTIONS, CUSTOM_OPTIONS = range(6)
    INTERMEDIATES, LARGE_OPTIONS_OFFSET, LARGE_OPTIONS_SIZE, OPTIONS_2_TYPE, OPTIONS_2 = range(8, 13)


class BufferField:
    DATA, OFFSET, SIZE = range(3)


class MetadataField:
    NAME, BUFFER = range(2)


def _name(names: list[str], number: int) -> str | None:
    return names[number] if 0 <= number < len(names) else None


def dtype_name(number: int) -> str | None:
    return _name(SCHEMA["dtypes"], number)


def operator_name(number: int) -> str:
    return _name(SCHEMA["operators"], number) or f"BUILTIN_{number}"


def option_value_name(field: str, number: int) -> str | int:
    """An enum option's name; the number itself for a plain integer, or for a value newer than the schema."""
    names = SCHEMA["dtypes"] if field in SCHEMA["dtype_fields"] else SCHEMA["enums"].get(field, [])
    return _name(names, number) or number
