"""The `napari-texture` command. Each command imports what it needs only when it runs."""

import typer

app = typer.Typer(
    help="See, segment, measure and recognise textures.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.callback()
def main() -> None:
    """See, segment, measure and recognise textures."""
