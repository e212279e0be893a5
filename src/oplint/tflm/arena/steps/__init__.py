"""What a kernel allocates that depends on the node. Each function follows a part of the kernel's Init or Prepare.

`rules/arena/kernels.toml` names them as MODULE.FUNCTION.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TypeAlias

from oplint.graph import Node
from oplint.tflm.arena.allocator import Allocator

Step: TypeAlias = Callable[[Node, Allocator], None]


def find_step(name: str) -> Step:
    module, function = name.split(".")
    step: Step = getattr(import_module(f"{__name__}.{module}"), function)
    return step
