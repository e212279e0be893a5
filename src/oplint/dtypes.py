"""Dtype names: NumPy's, and ml_dtypes' where NumPy has none."""

BITS = {
    "bool": 8,
    **{f"{sign}int{bits}": bits for bits in (2, 4, 8, 16, 32, 64) for sign in ("", "u")},
    "float4_e2m1fn": 4,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
    **{f"float8_{layout}": 8 for layout in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")},
    "bfloat16": 16,
    "float16": 16,
    "float32": 32,
    "float64": 64,
    "complex64": 64,
    "complex128": 128,
}

# Every name that a reader gives; the last six have no fixed width.
DTYPES = (*BITS, "string", "resource", "variant", "sequence", "optional", "map")

_ALIASES = {
    "fp16": "float16",
    "f16": "float16",
    "half": "float16",
    "bf16": "bfloat16",
    "fp32": "float32",
    "f32": "float32",
    "float": "float32",
    "fp64": "float64",
    "f64": "float64",
    "double": "float64",
    "cplx64": "complex64",
    "c64": "complex64",
    "cplx128": "complex128",
    "c128": "complex128",
    "boolean": "bool",
    "str": "string",
    **{f"i{bits}": f"int{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (4, 8, 16, 32, 64)},
}


def canonical_dtype(name: str) -> str | None:
    """`fp32`, `Float32` and `int8_t` as oplint spells them; None for a name that is no dtype."""
    name = name.strip().lower().removesuffix("_t")
    name = _ALIASES.get(name, name)
    return name if name in DTYPES else None
