"""Point checks, the doubtful-first order, and a project of many images.

Run ``python benchmarks/projects.py points DATA``, ``doubt DATA`` or ``size``. DATA holds
``real/SET/CASE/`` with ``image.png``, ``truth.png`` (0 is not scored) and ``many.png`` (strokes).
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import psutil
from scipy import stats

import napari_texture as nt
from napari_texture.measurement.point_sampling import Rated
from napari_texture.project.sample import steel_field

COUNTS = (100, 200, 500)
SEEDS = 200


@contextmanager
def project_of(cases, painted):
    """Yield a project of some cases, with the strokes of those `painted`."""
    with tempfile.TemporaryDirectory() as folder, nt.Project.create(Path(folder, "p")) as project:
        project.add([case / "image.png" for case in cases])
        for case in painted:
            project.set_strokes(cases.index(case), iio.imread(case / "many.png"))
        yield project


def results(cases, painted):
    """Return the results of the cases that are not painted, or of the only one."""
    with project_of(cases, painted) as project:
        wanted = [case for case in cases if case not in painted] or cases
        return {case: project.result(cases.index(case)) for case in wanted}


def sets(data):
    return {folder.name: sorted(folder.iterdir()) for folder in sorted((data / "real").iterdir())}


def checked(found, missed=False):
    """Yield a row for each count and class. The truth answers, and only its pixels count."""
    truths = [iio.imread(case / "truth.png") for case in found]
    rated = [
        Rated(result.labels, result.confidence * (truth > 0))
        for result, truth in zip(found.values(), truths, strict=True)
    ]
    if missed:  # 2% of a further class, where the segmentation is surest
        sure = np.concatenate([each.confidence.ravel() for each in rated])
        level = np.quantile(sure[sure > 0], 0.8)
        chance = 0.02 * np.count_nonzero(sure) / np.count_nonzero(sure >= level)
        random = np.random.default_rng(0)
        for truth, each in zip(truths, rated, strict=True):
            truth[(each.confidence >= level) & (random.random(truth.shape) < chance)] = 99
    pixels = np.concatenate([truth[truth > 0] for truth in truths])
    labels, areas = np.unique(pixels, return_counts=True)
    runs = {count: [] for count in COUNTS}
    for seed in range(SEEDS):
        check = nt.PointCheck(rated, seed, max_points=max(COUNTS))
        for count in range(1, max(COUNTS) + 1):
            index, position = check.next_point()
            check.answer(truths[index][position])
            if count in runs:
                runs[count].append(check.fractions(labels.tolist()).loc[labels])
    for count, tables in runs.items():
        ends = np.transpose(tables, (1, 2, 0))
        for label, true, (fraction, low, high) in zip(
            labels, areas / pixels.size, ends, strict=True
        ):
            yield {
                "points": count,
                "label": label,
                "held": np.mean((low <= true) & (true <= high)),
                "width": np.mean(high - low),
                "plain width": wilson_width(true, count),
                "points needed": np.mean((fraction - true) ** 2) / (true * (1 - true) / count),
            }


def wilson_width(true, count):
    """Return the mean width of Wilson's interval, uncorrected, for a plain point count."""
    hits, z = np.arange(count + 1), stats.norm.ppf(0.975)
    widths = 2 * z * np.sqrt(hits * (count - hits) / count + z**2 / 4) / (count + z**2)
    return widths @ stats.binom.pmf(hits, count, true)


def points(data):
    rows = []
    for name, cases in sets(data).items():
        own = {case: results([case], [case])[case] for case in cases}
        ways = {"strokes": [own], "library": [results(cases, cases[::3])]}
        ways["strokes, a class missed"] = [own, True]
        for way, arguments in ways.items():
            rows += [{"from": way, "set": name} | row for row in checked(*arguments)]
    table = pd.DataFrame(rows)
    summary = table.groupby(["from", "points"], sort=False).agg(
        least_held=("held", "min"),
        mean_held=("held", "mean"),
        width=("width", "mean"),
        plain_width=("plain width", "mean"),
        points_needed=("points needed", "median"),
    )
    print(summary.round(3).to_string(), table.nsmallest(5, "held").round(3).to_string(), sep="\n")


def doubt(data):
    """Print the rank correlation of doubt with 1 - IoU, for each choice of the painted cases."""
    table = {}
    for name, cases in sets(data).items():
        for first in range(3):
            with project_of(cases, cases[first::3]) as project:
                project.update()
                others = [number for number, entry in enumerate(project) if not entry.painted]
                doubts = [project.doubt(number).amount for number in others]
                losses = [1 - overlap(project.result(n).labels, cases[n]) for n in others]
            table[name, first] = stats.spearmanr(doubts, losses).statistic
    table = pd.Series(table).unstack()
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())


def overlap(labels, case):
    truth = iio.imread(case / "truth.png")
    labels, truth = labels[truth > 0], truth[truth > 0]
    pairs = [(labels == label, truth == label) for label in np.unique(truth)]
    return np.mean([(ours & theirs).sum() / (ours | theirs).sum() for ours, theirs in pairs])


def size(count=2000):
    """Time a project of many images. Segmenting 50 of them shows whether memory grows."""
    sample = steel_field()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            iio.imwrite(Path(folder, f"{number}.bmp"), np.roll(sample.image, number))

        def timed(what, work):
            start, result = time.perf_counter(), work()
            memory = psutil.Process().memory_info().rss / 2**20
            print(f"{what:24}{time.perf_counter() - start:7.2f} s{memory:7.0f} MB")
            return result

        with nt.Project.create(Path(folder, "p")) as project:
            timed(f"add {count} images", lambda: project.add(folder))
            timed("save a stroke", lambda: project.set_strokes("0.bmp", sample.strokes))
        with timed("open", lambda: nt.Project(Path(folder, "p"))) as project:
            timed("verify and sort", lambda: (project.verify(), project.doubtful_first()))
            for start in (0, 25):
                timed("25 results", lambda n=start: all(map(project.result, range(n, n + 25))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["points", "doubt", "size"])
    parser.add_argument("data", type=Path, nargs="?")
    given = parser.parse_args()
    size() if given.what == "size" else {"points": points, "doubt": doubt}[given.what](given.data)
