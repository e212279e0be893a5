"""`oplint ops`."""

import click

from oplint.cli.common import ANY_PATH, emit, output_option, read_one_model, show


@click.command(
    "ops",
    epilog="""\b
Examples:
  oplint ops model.tflite
  oplint ops models.cc:g_keyword_model --format json""",
)
@click.argument("path", type=ANY_PATH)
@click.option("--format", "format_", type=click.Choice(["text", "json"]), default="text", show_default=True)
@output_option
def command(path: str, format_: str, output: str | None) -> None:
    """List every node of a model, with its dtypes and shapes."""
    model = read_one_model(path)
    if format_ == "json":
        from oplint.report.json_ import render_ops

        emit(render_ops(model), output)
    else:
        from oplint.report.ops_text import draw

        show(lambda console: draw(console, model), output)
