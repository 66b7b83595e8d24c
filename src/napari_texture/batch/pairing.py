"""Finding the segmentation that belongs to an image, and refusing another image's."""

from collections import Counter
from pathlib import Path

from ..io.folders import list_images
from ..io.image_file import ImageFile
from ..io.ome_zarr import list_label_images
from ..io.reading import is_zarr
from ..io.stacks import Reading
from .outputs import outputs_in, source_name
from .records import content_digest


def pair(images: list[Path], labels: Path) -> list[Path | None]:
    """Find each image's segmentation; None where none is clearly its own.

    `labels` is the one image's segmentation, a folder of them, or the name of a label image that
    OME-Zarr images hold.
    """
    if not labels.exists():
        inner = [{path.name: path for path in list_label_images(image)} for image in images]
        if not any(str(labels) in own for own in inner):
            raise ValueError(f"There are no labels {labels}.")
        found = [own.get(str(labels)) for own in inner]
    elif labels.is_file() or is_zarr(labels):
        if len(images) > 1:
            raise ValueError(f"{labels} can belong to only one image. For many, give a folder.")
        found = [_one_label_image(labels)]
    else:
        found = _in_folder(images, labels)
    return [path and path.absolute() for path in found]


def check_pair(image: Path, labels: ImageFile, reading: Reading) -> tuple[str, ...]:
    """Refuse labels that were made of another image. Return a note if this one has changed."""
    holder = labels.path.resolve().parent
    is_inner = holder.name == "labels" and is_zarr(holder.parent)
    if is_inner and is_zarr(image) and holder.parent != image.resolve():
        raise ValueError(f"{labels.path} belongs to {holder.parent}, not to this image.")
    record = labels.record
    if not record.get("source"):
        return ()
    for part in ("series", "plane"):
        made_of = record["settings"].get(part)
        if made_of not in (None, getattr(reading, part)):
            raise ValueError(
                f"{labels.path} was made of {part} {made_of}. Give --{part} {made_of}."
            )
    if record.get("content") == content_digest(image):  # wherever it has moved
        return ()
    if record["source"] != source_name(image, holder):
        raise ValueError(
            f"{labels.path} was made of another image, {record['source']} as seen from there. "
            "Segment this one first."
        )
    return (f"{image} has changed since {labels.path} was made of it.",) * ("content" in record)


def _one_label_image(path: Path) -> Path:
    """Return the label image in an OME-Zarr image or its ``labels`` group; else `path` itself."""
    inner = list_label_images(path) or list_label_images(path.parent) * (path.name == "labels")
    if len(inner) > 1:
        raise ValueError(f"{path} holds several label images. Give one, such as {inner[0]}.")
    return inner[0] if inner else path


def _in_folder(images: list[Path], folder: Path) -> list[Path | None]:
    """Pair by what a segmentation records, else by a stem that only the two share."""
    others: dict[str, list[Path]] = {}
    inputs = {path.resolve() for path in images}
    for path in list_images(folder).images:
        if path.resolve() not in inputs:
            others.setdefault(_stem(path), []).append(path)
    recorded, stems = outputs_in(folder), Counter(map(_stem, images))

    def find(image: Path) -> Path | None:
        alike = others.get(_stem(image), [])
        by_name = alike[0] if len(alike) == stems[_stem(image)] == 1 else None
        return recorded.get(source_name(image, folder), by_name)

    return [find(image) for image in images]


def _stem(path: Path) -> str:
    return path.stem.removesuffix(".ome")
