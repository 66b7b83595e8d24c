"""The `napari-texture` command. Each command imports what it needs only when it runs."""

import typer

from . import library, project
from .demo import demo
from .objects import objects
from .recognise import classify, describe, evaluate
from .regions import measure, segment

app = typer.Typer(
    help="See, segment, measure and recognise textures. Each command has its own --help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (demo, segment, measure, objects, classify, describe, evaluate, project.report):
    app.command(no_args_is_help=command is not demo)(command)
app.add_typer(library.app, name="library")
app.add_typer(project.app, name="project")
