"""The commands `project` and `report`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import napari_texture as nt

from .. import project as projects
from .options import Images, sharing, workers
from .terminal import conclude, explained, working

app = typer.Typer(
    help="Keep the work on a set of images: strokes, accepted results and point checks.",
    no_args_is_help=True,
)
command = app.command(no_args_is_help=True)

Folder = Annotated[Path, Argument(metavar="PROJECT", help="A project's folder (.texproj).")]
Names = Annotated[list[str], Argument(metavar="NAME...", help="Images, as `info` lists them.")]


@command
def new(
    folder: Folder,
    images: Images,
    classify: Annotated[
        bool, Option("--classify", help="Give each image one class, and do not segment it.")
    ] = False,
) -> None:
    """Start a project of images. Their subfolders are the groups.

    For example:
      napari-texture project new steel.texproj images
    """
    from ..io.folders import gather_images

    with explained():
        gather_images(images)  # so that a slip leaves no empty project
        nt.Project.create(folder, "classify" if classify else "segment").close()
    add(folder, images)


@command
def add(folder: Folder, images: Images) -> None:
    """Add files or folders of images."""
    with explained(), nt.Project(folder) as project:
        with working("Adding") as progress:
            report = project.add(images, progress=progress)
        conclude(report)


@app.command("set", no_args_is_help=True)
def change(
    folder: Folder,
    library: Annotated[Path | None, Option(help="Learn from a copy of this library too.")] = None,
    pixel_size: Annotated[
        str | None, Option(metavar="SIZE", help="Of the images that state none, such as 0.5um.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="PATTERN", help="Where a name has its group: '{group}_*'.")
    ] = None,
    smoothness: Annotated[float | None, Option(help="A factor on the automatic smoothing.")] = None,
    texture_size: Annotated[float | None, Option(help="A factor on the automatic size.")] = None,
    leave_unknown: Annotated[
        bool | None, Option(help="Give 0 to areas unlike every class.")
    ] = None,
) -> None:
    """Change the settings. An empty SIZE or PATTERN takes it away."""
    given = {"smoothness": smoothness, "texture_size": texture_size, "leave_unknown": leave_unknown}
    with explained(), nt.Project(folder) as project:
        project.set_options(**{name: value for name, value in given.items() if value is not None})
        if pixel_size is not None:
            project.pixel_size = pixel_size
        if groups is not None:
            project.pattern = groups
        if library is not None:
            project.use_library(nt.Library.load(library))


@command
def strokes(
    folder: Folder,
    name: Annotated[str, Argument(help="The image, as `info` lists it.")],
    file: Annotated[Path, Argument(help="A label image of its shape; 0 is not painted.")],
) -> None:
    """Replace an image's strokes with those of a file."""
    with explained(), nt.Project(folder) as project:
        project.open_strokes(name, file)


@command
@sharing(workers)
def run(folder: Folder, **shared: Any) -> None:
    """Bring all results up to date. Repeat the command to go on after an interruption.

    It may run while a window has the project open.
    """
    with nt.Project(folder, read_only=True) as project, working("Working") as progress:
        report = project.update(progress=progress, **shared)
    conclude(report)


@command
def info(folder: Folder) -> None:
    """List the images, doubtful first, with their groups, status and last results."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    with explained(), nt.Project(folder, read_only=True) as project:
        table, problems = Table("image", "group", "status", "result", box=None), project.verify()
        for entry in project.doubtful_first():
            cells = entry.name, project.group(entry), project.status(entry)
            table.add_row(*map(Text, (*cells, problems.get(entry.name) or project.describe(entry))))
        console = Console()
        for column in table.columns:
            column.overflow = "fold"
        console.print(table, width=None if console.is_terminal else 10_000, crop=False)


@command
@sharing(workers)
def similar(
    folder: Folder,
    name: Annotated[str, Argument(help="The image that has the strokes, as `info` lists it.")],
    of_class: Annotated[str, Argument(metavar="CLASS", help="Their class's name.")],
    out: Annotated[Path | None, Option(metavar="CSV", help="Also write the table.")] = None,
    threshold: Annotated[float | None, Option(help="Lower finds more. By default 0.5.")] = None,
    **shared: Any,
) -> None:
    """List the images by how much they hold of a texture that is painted on one, the most first.

    For example:
      napari-texture project similar steel.texproj "air cooled/field 1.tif" pearlite
    """
    from ..batch.tables import Journal

    given: Any = {} if threshold is None else {"threshold": threshold}
    settings = {"example": name, "class": of_class} | given
    with (
        nt.Project(folder, read_only=True) as project,
        working("Searching") as progress,
        Journal.open(out, [], settings, progress) as journal,
    ):
        table = project.rank_similar(name, of_class, progress=progress, **given, **shared)
        journal.write(table)
    for image, share, problem in table[["image", "area_fraction", "problem"]].to_numpy():
        typer.echo(
            f"{image}: {problem}" if problem else f"{share:6.1%}  {image}", err=bool(problem)
        )
    raise typer.Exit(int(table["problem"].any()))


@command
def accept(folder: Folder, names: Names) -> None:
    """Freeze the results of images, so that nothing learned later moves them."""
    _each(folder, names, "accept")


@command
def reopen(folder: Folder, names: Names) -> None:
    """Let accepted images follow what is learned again."""
    _each(folder, names, "reopen")


@command
def exclude(
    folder: Folder,
    names: Names,
    undo: Annotated[bool, Option("--undo", help="Take them back in.")] = False,
) -> None:
    """Leave images out of the learning, the tables and the report."""
    _each(folder, names, "exclude", not undo)


@command
def remove(folder: Folder, names: Names) -> None:
    """Take images out of the project, with their strokes. Their files stay."""
    _each(folder, names, "remove")


@command
def relink(folder: Folder, images: Images) -> None:
    """Look for the missing and changed images in these places, by their contents."""
    with explained(), nt.Project(folder) as project:
        with working("Comparing") as progress:
            found = project.relink(images, progress=progress)
        typer.echo(f"Found {len(found)}.")
        problems = project.verify()
    for name, cause in problems.items():
        typer.echo(f"{name}: {cause}", err=True)
    raise typer.Exit(bool(problems))


@command
def library(
    folder: Folder, out: Annotated[Path, Option(metavar="LIBRARY", help="The file to write.")]
) -> None:
    """Save all that the project learns from as a library."""
    with explained(), nt.Project(folder, read_only=True) as project:
        if out.exists():
            raise FileExistsError(f"{out} exists already. Choose another name.")
        with working("Saving") as progress:
            project.library().save(out, progress=progress)
    typer.echo(f"See {out}")


@command
def sample(folder: Annotated[Path, Argument(help="A new folder.")]) -> None:
    """Write eight generated micrographs of steel, and a project of them with a few strokes."""
    with explained(), projects.sample_project(folder) as project:
        typer.echo(f"See {project.path}")


@sharing(workers)
def report(
    folder: Folder,
    out: Annotated[Path, Option(metavar="HTML", help="The page; its CSV files go beside it.")],
    figures: Annotated[
        Literal["svg", "pdf", "png"] | None,
        Option(help="Also save each figure singly, in a folder beside the page."),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write each image's labels here.")
    ] = None,
    **shared: Any,
) -> None:
    """Bring a project's results up to date, and write its report.

    For example:
      napari-texture report steel.texproj --out steel.html
      napari-texture report steel.texproj --out steel.html --figures pdf --labels labels
    """
    with nt.Project(folder, read_only=True) as project:
        with working("Writing the report") as progress:
            reports = [project.report(out, progress=progress, **shared)]
        if figures:
            with working("Saving figures") as progress:
                beside = out.with_name(f"{out.stem}-figures")
                reports.append(project.save_figures(beside, figures, progress=progress))
        if labels:
            with working("Saving labels") as progress:
                reports.append(project.save_labels(labels, progress=progress, **shared))
    failures = {each.path: each for done in reversed(reports) for each in done.failures}
    reports[0].failures = list(failures.values())
    conclude(reports[0], out)


def _each(folder: Path, names: list[str], action: str, *arguments: Any) -> None:
    with explained(), nt.Project(folder) as project:
        for entry in [project[name] for name in dict.fromkeys(names)]:
            getattr(project, action)(entry, *arguments)
