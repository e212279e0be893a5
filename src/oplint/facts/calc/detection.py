"""Facts about TFLite_Detection_PostProcess."""

from oplint.facts.calc import fact
from oplint.facts.view import NodeView

_COORDINATES = 4


def _option(view: NodeView, name: str) -> int:
    value = view.node.attributes.get(name, 0)
    return int(value) if isinstance(value, int) else 0


@fact("outputs too small for the detections")
def short_outputs(view: NodeView) -> int:
    slots = _option(view, "max_detections")
    if not _option(view, "use_regular_nms"):
        slots *= min(_option(view, "max_classes_per_detection"), _option(view, "num_classes"))
    needed = (_COORDINATES * slots, slots, slots, 1)
    return sum(not output or (output.size or 0) < size for output, size in zip(view.node.outputs, needed, strict=False))


@fact("score columns beyond num_classes")
def background_classes(view: NodeView) -> int | None:
    scores = view.tensor("class_scores")
    columns = scores.shape[-1] if scores and scores.shape else None
    return None if columns is None else columns - _option(view, "num_classes")
