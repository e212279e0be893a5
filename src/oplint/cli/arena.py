"""`oplint arena`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from oplint.cli import common
from oplint.errors import OplintError
from oplint.wording import count, series

if TYPE_CHECKING:
    from oplint.graph import Model
    from oplint.run.plan import Job
    from oplint.tables import Target

_FAILS, _UNKNOWN = 1, 3
_NAMED_OPS = 3


@click.command(
    "arena",
    epilog="""\b
Examples:
  oplint arena model.tflite -t esp32s3
  oplint arena main/model_data.cc -t esp32s3@1.3.3 --esp-nn 1.1.2 --format json""",
)
@click.argument("path", type=common.ANY_PATH)
@click.option(
    "-t", "--target", metavar="TARGET", shell_complete=common.complete_targets, help="An ESP32 chip, such as esp32s3."
)
@common.esp_nn_option
@common.rules_option
@click.option("--format", "format_", type=click.Choice(["text", "json"]), default="text", show_default=True)
@common.output_option
@click.pass_context
def command(
    ctx: click.Context,
    path: str,
    target: str | None,
    esp_nn: str | None,
    rules: tuple[str, ...],
    format_: str,
    output: str | None,
) -> None:
    """Compute the smallest tensor arena in which a model loads on an ESP32 chip, and show what takes the memory.

    Exits 1 if the model does not run on the chip at all, and 3 if its file does not determine the size.
    """
    from oplint.tflm.arena import ArenaUnknownError, estimate_arena, known_esp_nn

    model = common.read_one_model(path)
    common.refuse_to_overwrite(output, [model.path])
    if model.format != "tflite":
        raise OplintError(f"{model.label}: the arena depends on the converted model; give the .tflite file instead")
    job = _settle(path if Path(path).is_dir() else model, target, rules, esp_nn and known_esp_nn(esp_nn))
    chip = _only_chip(job.targets)
    if not _runs(model, chip, job):
        ctx.exit(_FAILS)
    try:
        arena = estimate_arena(model, chip, job.settings.esp_nn)
    except ArenaUnknownError as error:
        common.complain(f"{model.label}: cannot compute the arena: {error}. Read arena_used_bytes() on the device.")
        ctx.exit(_UNKNOWN)
    assert arena is not None
    if format_ == "json":
        from oplint.report.arena_json import render

        common.emit(render(model, chip, arena), output, utf8=True)
    else:
        from oplint.report.arena_text import draw

        common.show(lambda console: draw(console, model, chip, arena), output)


def _settle(source: "str | Model", target: str | None, rules: tuple[str, ...], esp_nn: str | None) -> "Job":
    """Fill in what the flags leave out from oplint.toml and the project, as `oplint check` does."""
    from oplint.run.config import find_config
    from oplint.run.plan import Planner
    from oplint.run.settings import Settings

    flags = Settings(targets=(target,) if target else (), rules=rules, esp_nn=esp_nn)
    planner = Planner(flags, find_config(Path()))
    job = planner.jobs([source])[0]
    for warning in planner.warnings:
        common.warn(warning)
    return job


def _only_chip(targets: "tuple[Target, ...]") -> "Target":
    from oplint.tflm.arena import has_arena

    chips = [target for target in targets if has_arena(target)]
    if not chips:
        names = series([target.id for target in targets], "or")
        raise OplintError(f"the arena is computed for ESP32 targets such as esp32s3, not for {names}")
    if len(chips) > 1:
        raise OplintError(f"name one chip with -t: {series([chip.label for chip in chips], 'or')}")
    return chips[0]


def _runs(model: "Model", chip: "Target", job: "Job") -> bool:
    """Say what `oplint check` has against the model. One that merely computes wrong numbers still has an arena."""
    from oplint.checker import check_model
    from oplint.tflm.diagnosis import diagnose

    findings = diagnose(model, chip, check_model(model, chip).findings, job.settings.esp_nn)
    errors = [
        finding
        for finding in findings
        if finding.severity == "error" and not any(ignore.matches(finding) for ignore in job.settings.ignore)
    ]
    fatal = [finding for finding in errors if finding.code != "wrong-result"]
    causes = list(dict.fromkeys(finding.op or finding.code for finding in fatal or errors))
    if len(causes) > _NAMED_OPS:
        causes[_NAMED_OPS:] = [count(len(causes) - _NAMED_OPS, "other op")]
    advice = f"because of {series(causes)}; `oplint check {model.label} -t {chip.label}` says how to fix that"
    if fatal:
        common.complain(f"{model.label} does not run on {chip.label} in any arena, {advice}")
    elif errors:
        common.warn(f"{model.label} gives wrong results on {chip.label} {advice}")
    return not fatal
