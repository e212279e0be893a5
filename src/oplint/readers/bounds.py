"""How large a model may be. Each bound is far above real models; a file past one is refused before it is walked."""

MAX_NODES = 1_000_000
MAX_TENSORS = 4_000_000
MAX_GRAPHS = 100_000
MAX_NESTING = 64
MAX_RANK = 64
MAX_ELEMENTS = 2**48
