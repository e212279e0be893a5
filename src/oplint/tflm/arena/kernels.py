"""What each kernel allocates, from `rules/arena/`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from oplint.bundled import bundled_toml
from oplint.graph import Node, Tensor
from oplint.tables.records import Span
from oplint.tables.target import Target
from oplint.tflm.arena.allocator import WORD, Allocator, ArenaUnknownError, describe
from oplint.tflm.arena.steps import Step, find_step


class Operands(NamedTuple):
    outputs: bool
    positions: slice


class Phase(NamedTuple):
    """A kernel's Init or Prepare, or the part of its Prepare that runs for one dtype."""

    allocations: tuple[int | Step, ...]
    opens: tuple[Operands, ...] = ()

    def run(self, node: Node, allocator: Allocator) -> None:
        for tensor in _tensors(node, self.opens):
            allocator.temporaries += allocator.tensor_struct_bytes(tensor)
        for allocation in self.allocations:
            if isinstance(allocation, int):
                allocator.keep(allocation)
            else:
                allocation(node, allocator)


class Kernel(NamedTuple):
    options: int
    options_alignment: int
    init: Phase
    prepare: Phase
    by_dtype: Mapping[str | None, Phase]
    typed_input: int

    def run_prepare(self, node: Node, allocator: Allocator) -> None:
        self.prepare.run(node, allocator)
        if self.by_dtype and (typed := node.input(self.typed_input)) and (extra := self.by_dtype.get(typed.dtype)):
            extra.run(node, allocator)


class Kernels:
    """The kernels of one release."""

    def __init__(self, target: Target) -> None:
        self._rows = dict(bundled_toml("arena/kernels.toml"))
        self._built: dict[str, Kernel] = {}
        if target.later_releases:
            for change in bundled_toml("arena/releases.toml")["change"]:
                if change["until"] in target.header.releases and target.covers(Span(until=change["until"])):
                    for op, fields in change["kernels"].items():
                        self._rows[op] = self._rows[op] | fields

    def of(self, node: Node) -> Kernel:
        if (kernel := self._built.get(node.op)) is None:
            if node.op not in self._rows:
                raise ArenaUnknownError(f"{describe(node)} is not one of the port's kernels, so its memory is unknown")
            kernel = self._built[node.op] = build_kernel(self._rows[node.op])
        return kernel


def build_kernel(row: Mapping[str, Any]) -> Kernel:
    options = row.get("options", 0)
    return Kernel(
        options=options,
        options_alignment=1 if options % WORD else WORD,  # the odd sizes are structs of bools
        init=_phase(row.get("init", ())),
        prepare=_phase(row.get("prepare", ()), row.get("opens", "")),
        by_dtype={
            dtype: _phase(extra.get("prepare", ()), extra.get("opens", ""))
            for dtypes, extra in row.get("typed", {}).items()
            for dtype in dtypes.split()
        },
        typed_input=row.get("typed_input", 0),
    )


def _phase(allocations: Iterable[int | str], opens: str = "") -> Phase:
    return Phase(
        allocations=tuple(each if isinstance(each, int) else find_step(each) for each in allocations),
        opens=tuple(map(_operands, opens.split())),
    )


def _operands(word: str) -> Operands:
    side, position = word[0], word[1:]
    return Operands(side == "o", slice(None) if position == "*" else slice(int(position), int(position) + 1))


def _tensors(node: Node, selections: tuple[Operands, ...]) -> Iterator[Tensor]:
    for outputs, positions in selections:
        yield from filter(None, (node.outputs if outputs else node.inputs)[positions])
