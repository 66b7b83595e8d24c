"""The rows of `everything.py` for the Python interface."""

from itertools import count

import numpy as np
import pandas as pd

import napari_texture as nt
from benchmarks.everything_scenes import Rows, Scene, given
from napari_texture import batch, detection, io, measurement, recognition, segmentation
from napari_texture.project import sample_project

_POINTS, _VECTORS, _TIMES = 100, 200, 100


class Inputs(Scene):
    """What the functions take, each made when a row first needs it."""

    tree = given(lambda s: nt.tree_of_shapes(s.image))
    area = given(lambda s: nt.ShapeAttributes(s.tree).pixel_count)
    keep = given(lambda s: s.area > 100)
    apart = given(lambda s: nt.select_shapes(s.tree, s.keep & (s.area < 1000)))
    shapes = given(lambda s: nt.shape_table(s.tree)[s.apart])
    sieved = given(lambda s: nt.sieve(s.image))
    library = given(lambda s: s.new_library().fit())
    saved = given(lambda s: [path := s.folder / "saved.texlib", s.library.save(path)][0])
    features = given(lambda s: segmentation.pixel_features(s.image))
    classifier = given(lambda s: segmentation.fit_classifier(s.features, s.strokes))
    segmenter = given(lambda s: segmentation.Segmenter(s.image))
    result = given(lambda s: s.segmenter.segment(s.strokes))
    probabilities = given(lambda s: s.result.probabilities)
    region = given(lambda s: s.truth == s.labels[-1])
    objects = given(lambda s: nt.label_objects(s.image, s.region))
    table = given(lambda s: nt.measure_objects(s.objects, s.image))
    statistics = given(lambda s: nt.object_statistics(s.table, s.image.size))
    grains = given(lambda s: nt.label_grains(s.image))
    classes = given(lambda s: nt.measure_classes(s.truth))
    curves = given(lambda s: recognition.texture_curves(s.image))
    distances = given(lambda s: nt.distances(s.vectors))
    model = given(lambda s: nt.fit_similarity(s.image, s.example))
    similarity = given(lambda s: nt.similarity_map(s.features, s.example))
    anomaly = given(lambda s: nt.anomaly_map(s.image))
    kinds = np.arange(_VECTORS) % 10

    @given
    def vectors(self) -> np.ndarray:
        """Describe many small crops, whatever the image's size."""
        plane = self.image.reshape(-1, self.image.shape[-1])
        corners = np.random.default_rng(0).integers(
            np.subtract(plane.shape, 48), size=(_VECTORS, 2)
        )
        return np.array([nt.describe(plane[y : y + 48, x : x + 48]) for y, x in corners])

    @given
    def quartered(self) -> nt.Library:
        """Make a library with two images of each class."""
        library = nt.Library()
        for name, quarter in self.quarters().items():
            library.add(quarter, name[0], source=name)
        return library

    def halves(self, array: np.ndarray) -> list[np.ndarray]:
        """Return an array as a series of two."""
        return np.split(array[..., : 2 * self.middle[-1]], 2, -1)

    def updated(self) -> segmentation.Segmentation:
        """Segment from ready features, as after a further stroke."""
        strokes = self.strokes.copy()
        strokes.flat[np.random.default_rng().choice(np.flatnonzero(strokes))] = 0
        return self.result and self.segmenter.segment(strokes)

    def answer(self, check: nt.PointCheck) -> None:
        """Answer some points by the regions."""
        for _ in range(_POINTS):
            label = int(self.truth[check.next_point()[1]])
            check.answer(label if label in self.labels else self.labels[0])
        check.fractions()


def morphology(s: Inputs) -> Rows:
    rows = {
        "prepare": lambda: nt.prepare(s.image),
        "find_specimen": lambda: nt.find_specimen(s.image),
        "tree_of_shapes": lambda: nt.tree_of_shapes(s.image),
        "ShapeAttributes.pixel_map": lambda: nt.ShapeAttributes(s.tree).pixel_map("elongation"),
        "shape_table": lambda: nt.shape_table(s.tree),
        "filter_shapes": lambda: nt.filter_shapes(s.tree, s.keep),
        "select_shapes": lambda: nt.select_shapes(s.tree, s.keep),
        "enclosing_shapes": lambda: nt.enclosing_shapes(s.tree, s.middle),
        "shape_labels": lambda: nt.shape_labels(s.tree, s.keep),
        "shape_outlines": lambda: nt.shape_outlines(s.tree, s.keep),
        "band_outlines": lambda: nt.band_outlines(s.tree),
        "sieve": lambda: nt.sieve(s.image),
        "rebuild_from_granules": lambda: nt.rebuild_from_granules(s.sieved, [3, 4]),
    }
    if s.image.ndim == 2:
        rows["shape_polygons"] = lambda: nt.shape_polygons(s.tree, s.apart)
    return rows


def recognising(s: Inputs) -> Rows:
    return {
        "describe": lambda: nt.describe(s.image),
        "describe, si+cth": lambda: nt.describe(s.image, method="si+cth"),
        "describe, sieve": lambda: nt.describe(s.image, method="sieve"),
        f"distances, {_VECTORS} vectors": lambda: nt.distances(s.vectors),
        "geodesic_distances": lambda: recognition.geodesic_distances(s.distances),
        "retrieve": lambda: recognition.retrieve(s.distances),
        "recall_curve": lambda: recognition.recall_curve(s.distances, s.kinds),
        "TextureClassifier.fit": lambda: nt.TextureClassifier().fit(s.vectors, s.kinds),
        "texture_curves": lambda: recognition.texture_curves(s.image),
        "region_curves": lambda: recognition.region_curves(s.image, s.truth),
        "class_curves": lambda: recognition.class_curves(s.library, s.library.classes[0]),
        "mean_curves": lambda: recognition.mean_curves([s.curves] * 10),
        "curves_table": lambda: recognition.curves_table([("image", s.curves)]),
        "Library.add": lambda: nt.Library().add(s.image, "whole"),
        "Library.add_labels": s.new_library,
        "Library.fit, with add_labels": lambda: s.new_library().fit(),
        "Library.save": lambda: s.library.save(s.folder / "again.texlib"),
        "Library.load": lambda: nt.Library.load(s.saved),
        "Library.classify": lambda: s.library.classify(s.image),
        "Library.classify_regions": lambda: s.library.classify_regions(s.image, s.truth),
        "Library.validate, four quarters": lambda: s.quartered.validate(),
    }


def segmenting(s: Inputs) -> Rows:
    numbers = count()

    def with_new_library() -> None:
        renamed = s.library.copy()
        renamed.rename(renamed.classes[0], f"phase 1.{next(numbers)}")
        nt.segment(s.image, library=renamed)

    return {
        "segment, strokes": lambda: nt.segment(s.image, s.strokes),
        "segment, n_regions": lambda: nt.segment(s.image, n_regions=3),
        "segment, a new library": with_new_library,
        "segment, library": lambda: nt.segment(s.image, library=s.library),
        "segment, paper": lambda: nt.segment(s.image, n_regions=2, method="paper"),
        "segment_series, two halves": lambda: segmentation.segment_series(
            s.halves(s.image), s.halves(s.strokes)
        ),
        "pixel_features": lambda: segmentation.pixel_features(s.image),
        "fit_classifier": lambda: segmentation.fit_classifier(s.features, s.strokes),
        "Classifier.predict": lambda: s.classifier.predict(s.features),
        "find_contours": lambda: segmentation.find_contours(s.probabilities, s.features),
        "train": lambda: segmentation.train([s.image], [s.strokes]),
        "training_windows": lambda: segmentation.training_windows(s.image.shape, s.strokes),
        "Segmenter.preview": lambda: s.result and s.segmenter.preview(s.strokes),
        "Segmenter.segment, a further stroke": s.updated,
        "Segmentation.probabilities, with that": lambda: s.updated().probabilities,
        "strokes_from_labels": lambda: segmentation.strokes_from_labels(s.truth),
        f"PointCheck, {_POINTS} points": lambda: s.answer(nt.PointCheck([s.result], seed=0)),
    }


def finding(s: Inputs) -> Rows:
    name = s.names[s.labels[0]]
    return {
        "similarity_map": lambda: nt.similarity_map(s.image, s.example),
        "similarity_map, a further stroke": lambda: nt.similarity_map(s.features, s.example),
        "fit_similarity, from features": lambda: nt.fit_similarity(s.features, s.example),
        "similarity_map, a model": lambda: nt.similarity_map(s.image, s.model),
        "similarity_map, a library": lambda: nt.similarity_map(
            s.image, library=s.library, name=name
        ),
        "label_similar": lambda: nt.label_similar(s.similarity),
        "anomaly_map": lambda: nt.anomaly_map(s.image),
        "anomaly_map, a good part": lambda: nt.anomaly_map(s.image, s.example),
        "anomaly_map, a library": lambda: nt.anomaly_map(s.image, library=s.library, name=name),
        "label_defects": lambda: nt.label_defects(s.anomaly),
        "map_series, two halves": lambda: detection.map_series(nt.anomaly_map, s.halves(s.image)),
    }


def measuring(s: Inputs) -> Rows:
    cut = nt.Edit("split", (s.middle, tuple(np.add(s.middle, np.eye(s.image.ndim)[-1] * 60))))
    return {
        "granule_table": lambda: nt.granule_table(s.sieved),
        "granulometry": lambda: nt.granulometry(s.image),
        "measure_classes": lambda: nt.measure_classes(s.truth, s.image),
        "measure_pieces": lambda: nt.measure_pieces(s.truth, s.image),
        "orientation_rose": lambda: nt.orientation_rose(s.image, s.truth),
        "label_objects": lambda: nt.label_objects(s.image, s.region),
        "label_objects, scribbles": lambda: nt.label_objects(
            s.image, s.region, scribbles=s.strokes == s.labels[-1]
        ),
        "edit_objects": lambda: nt.edit_objects(s.objects, [cut]),
        "measure_objects": lambda: nt.measure_objects(s.objects, s.image),
        "object_statistics": lambda: nt.object_statistics(s.table, s.image.size),
        "label_grains": lambda: nt.label_grains(s.image),
        "grain_size": lambda: nt.grain_size(s.grains, spacing=0.5, unit="µm"),
        "local_thickness": lambda: nt.local_thickness(s.region),
        "measure_lamellae": lambda: nt.measure_lamellae(s.region),
        f"over_time, {_TIMES} times": lambda: nt.over_time(
            pd.concat([s.classes.assign(t=t) for t in range(_TIMES)], ignore_index=True), 60.0
        ),
        "with_units": lambda: nt.with_units(s.shapes, "µm", s.image.ndim),
        "statistics_with_units": lambda: measurement.statistics_with_units(s.statistics, "µm"),
        "write_csv": lambda: nt.write_csv(s.shapes, s.folder / "a.csv"),
    }


def files(s: Inputs) -> Rows:
    """Read and write files. The other functions of `batch` are timed as commands."""

    def image() -> object:
        return s.files / "images/a.tif"

    record = {"source": "a.tif", "settings": {}, "classes": s.names}
    return {
        "open_image, read": lambda: io.open_image(image()).read(),
        "open_labels, read": lambda: io.open_labels(s.files / "truth.tif").read(),
        "read_pixel_size": lambda: io.read_pixel_size(image()),
        "read_record": lambda: io.read_record(image()),
        "write_labels": lambda: io.write_labels(
            s.folder / "written.tif", s.truth, io.open_image(image()), record
        ),
        "list_images": lambda: io.list_images(s.files / "classes"),
        "list_classes": lambda: io.list_classes(s.files / "classes"),
        "list_label_images": lambda: io.list_label_images(image()),
        "add_folder, four quarters": lambda: batch.add_folder(nt.Library(), s.files / "classes"),
    }


def project(s: Inputs) -> Rows:
    """Return steps on a project of the one image, each of which needs those before it."""
    if s.image.ndim > 2:
        return {}
    made = nt.Project.create(s.folder / "a.texproj")
    return {
        "Project.add": lambda: made.add(s.files / "images"),
        "Project.set_strokes": lambda: made.set_strokes(0, s.strokes),
        "Project.update": made.update,
        "Project.result, saved": lambda: made.result(0),
        "Project.rank_similar": lambda: made.rank_similar(0, s.labels[0]),
        "Project.accept": lambda: made.accept(0),
        f"Project.check, {_POINTS} points": lambda: s.answer(made.check(seed=0)),
        "Project.table": made.table,
        "Project.group_table": made.group_table,
        "Project.library": made.library,
        "Project.report": lambda: made.report(s.folder / "report.html"),
        "Project.save_figures": lambda: made.save_figures(s.folder / "figures"),
        "Project.save_labels": lambda: made.save_labels(s.folder / "saved labels"),
        "Project.verify": made.verify,
        "Project.close": made.close,
        "sample_project": lambda: sample_project(s.folder / "sample").close(),
    }


FUNCTIONS = (morphology, recognising, segmenting, finding, measuring, files)
