"""How soon the Segment widget answers a stroke, beside scikit-image's refit and prediction.

python -m benchmarks.live [--side 512 --side 4096] [--on-screen]

It opens a real napari, so on a machine with no screen put ``xvfb-run -a`` first. The clock runs
from the release of the brush until the layer has the new labels. With ``--on-screen`` the window
is shown, and drawing it competes for the processor.
"""

import time

import napari
import numpy as np
import pandas as pd
import typer
from qtpy.QtCore import QEventLoop
from qtpy.QtWidgets import QApplication
from skimage.feature import multiscale_basic_features
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import best_times, show
from napari_texture import samples
from napari_texture.plugin import layers
from napari_texture.plugin.segment.widget import SegmentWidget

STROKES = [(40, 40), (460, 60), (30, 300), (200, 400), (470, 300)]  # where each starts, of 512


def recipe_time(sample, features):
    """Return T: the milliseconds that scikit-image's recipe takes to refit and predict."""

    def refit():
        forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1)
        predict_segmenter(features, fit_segmenter(sample.strokes, features, forest))

    return best_times({"T": refit}, runs=1)["T"]


def enlarge(sample, side):
    """Return the mosaic's image, truth and strokes with larger regions of the same textures."""
    factor = side // len(sample.image)
    truth, strokes = (
        labels.repeat(factor, 0).repeat(factor, 1) for labels in (sample.truth, sample.strokes)
    )
    margin = (0, side - len(sample.image))
    textures = [np.pad(samples.texture(name), margin, "symmetric") for name in sample.names]
    return np.choose(truth - 1, textures), truth, strokes


def finish(widget):
    while widget.busy:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def measure(side, sample, features, on_screen):
    image, truth, strokes = enlarge(sample, side)
    viewer = napari.Viewer(show=on_screen)
    viewer.add_image(image, name="image")
    layer = viewer.add_labels(strokes, name="image strokes")
    widget = SegmentWidget(viewer)
    viewer.window.add_dock_widget(widget)
    finish(widget)
    updates = []
    result = layers.find(viewer, widget.layer, "segmentation")
    result.events.data.connect(lambda: updates.append(time.perf_counter()), position="last")
    rows = []
    for row, column in np.array(STROKES) * side // 512:
        updates.clear()
        with layer.block_history():
            for step in range(side // 16):
                layer.paint((row, column + step), truth[row, column])
            released = time.perf_counter()
        finish(widget)
        first, last = (1000 * (updates[k] - released) for k in (0, -1))
        rows.append({"first, ms": first, "finished, ms": last, "T": recipe_time(sample, features)})
    viewer.close()
    times = pd.DataFrame(rows)
    reference = times.pop("T").min()
    first, last = times.median()
    ratios = {"T / first": reference / first, "T / finished": reference / last}
    return {"T, ms": reference, **times.median(), **ratios}


def main(side: list[int] | None = None, on_screen: bool = False):
    """Time five strokes on mosaics whose sides are multiples of 512."""
    sample = samples.mosaic()
    features = multiscale_basic_features(sample.image, sigma_min=1, sigma_max=16)
    rows = {length: measure(length, sample, features, on_screen) for length in side or (512, 4096)}
    show("From a stroke to the update: median of five strokes, best T", pd.DataFrame(rows).T)


if __name__ == "__main__":
    typer.run(main)
