"""The `napari-texture` command. Each command imports what it needs only when it runs."""

import typer

from . import library, project
from .demo import demo
from .find import defects, similar
from .objects import objects
from .recognise import classify, describe, evaluate
from .regions import measure, segment
from .terminal import spare_the_collector

app = typer.Typer(
    help="See, segment, measure and recognise textures. Each command has its own --help.",
    callback=spare_the_collector,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
_SINGLE = demo, segment, similar, defects, measure, objects, classify, describe, evaluate
for command in (*_SINGLE, project.report):
    app.command(no_args_is_help=command is not demo)(command)
app.add_typer(library.app, name="library")
app.add_typer(project.app, name="project")
