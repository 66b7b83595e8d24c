"""Area fractions that are right although the segmentation is not, and intervals over fields.

A point count (ASTM E562) asks for the true class at random points. Here the points are drawn in
strata of the segmentation, and each stratum's answers are weighted by its area [1]_. The estimate
is unbiased however wrong the segmentation is. The better that is, the fewer points are needed.

References
----------
.. [1] Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014). Good practices for estimating
   area and assessing accuracy of land change. Remote Sensing of Environment 148.
"""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, stats

from .._core.progress import Progress, silent
from .point_sampling import PointSample

_LEVEL = 0.95
_Z = float(stats.norm.ppf((1 + _LEVEL) / 2))
_MOST_POINTS = 10_000


class Point(NamedTuple):
    """Which of the results a point lies in, and at which pixel."""

    image: int
    position: tuple[int, ...]


class Estimate(NamedTuple):
    """A share of the area, and its 95% interval."""

    fraction: float
    low: float
    high: float


class PointCheck:
    """Corrects the area fractions of segmentations from the true class at random points.

    Parameters
    ----------
    results : sequence of Segmentation
        From `Segmenter.segment`. The fractions are of all their valid pixels together. The points
        are drawn at once, so the fractions hold whatever becomes of the results.
    seed : int, optional
        The same seed gives the same points.
    max_points : int, optional
        The most points that can be asked for.
    progress : callable, optional
        Called with the fraction done.

    Attributes
    ----------
    sample : PointSample
    answers : list of int or None
        The label given to each point so far; None for one that was skipped.

    Examples
    --------
    >>> from napari_texture import samples
    >>> from napari_texture.segmentation import Segmenter
    >>> sample = samples.particles()
    >>> check = PointCheck([Segmenter(sample.image).segment(sample.strokes)], seed=0)
    >>> for _ in range(100):
    ...     index, position = check.next_point()
    ...     check.answer(sample.truth[position])
    >>> _, low, high = check.fractions().loc[2]
    >>> bool(low < (sample.truth == 2).mean() < high)
    True
    """

    def __init__(
        self,
        results: Sequence[Any],
        seed: int | None = 0,
        *,
        max_points: int = _MOST_POINTS,
        progress: Progress = silent,
    ) -> None:
        if hasattr(results, "labels"):
            raise TypeError("Give a list of results, such as PointCheck([result]).")
        if not (isinstance(max_points, Integral) and max_points >= 1):
            raise ValueError(f"max_points must be a whole number from 1, not {max_points!r}.")
        results = results if isinstance(results, Sequence) else list(results)
        self._start(PointSample.draw(results, max_points, seed, progress), ())

    @classmethod
    def resume(cls, sample: PointSample, answers: Iterable[int | None]) -> Self:
        """Go on with an earlier check, from its `sample` and `answers`."""
        check = cls.__new__(cls)
        check._start(sample, answers)
        return check

    def _start(self, sample: PointSample, answers: Iterable[int | None]) -> None:
        self.sample, self.answers = sample, list(answers)
        self._is_asking = False

    @property
    def n_answered(self) -> int:
        """The number of points that have a class."""
        return len(self.answers) - self.answers.count(None)

    @property
    def point(self) -> Point | None:
        """The point that waits for an answer, if one does."""
        return self._upcoming() if self._is_asking else None

    def next_point(self) -> Point:
        """Return the index of a result and a pixel in it. A point left unanswered is skipped."""
        if self._is_asking:
            self.skip()
        if len(self.answers) == len(self.sample.strata):
            raise ValueError(f"All {len(self.answers):,} points of this check have been asked.")
        self._is_asking = True
        return self._upcoming()

    def answer(self, label: int) -> None:
        """Give the point's true class: any label, even one that no result has. 0 is none."""
        if not isinstance(label, Integral):
            raise TypeError(f"The answer is a class's label, such as 1 or 2, not {label!r}.")
        if label < 0:
            raise ValueError(f"A label is not negative, and this is {label}.")
        self._record(int(label))

    def skip(self) -> None:
        """Leave the point out, as its class cannot be told. Its stratum's others stand for it."""
        self._record(None)

    def undo(self) -> Point:
        """Take back the last answer or skip, and return that point, which waits again."""
        if not self.answers:
            raise ValueError("There is no answer to take back.")
        self._keep(self.answers[:-1])
        self._is_asking = True
        return self._upcoming()

    def fractions(self, labels: Iterable[int] = ()) -> pd.DataFrame:
        """Return each class's corrected share of the area, with its 95% interval.

        Parameters
        ----------
        labels : iterable of int, optional
            Classes to list even if no result and no answer has them.

        Returns
        -------
        DataFrame
            Indexed by ``label``, with ``fraction``, ``low`` and ``high``, from 0 to 1.
        """
        strata, answers = self._answered()
        given = self.sample.labels
        listed = sorted({*given.tolist(), *answers.tolist(), *labels})
        rows = [self._estimate(strata, answers == label, given == label) for label in listed]
        return pd.DataFrame(rows, pd.Index(listed, name="label"))

    def accuracy(self) -> Estimate:
        """Return the share of the pixels that the results label rightly, and its 95% interval."""
        strata, answers = self._answered()
        given = self.sample.labels
        return self._estimate(strata, answers == given[strata], np.ones(len(given), bool))

    def _upcoming(self) -> Point:
        number, sample = len(self.answers), self.sample
        return Point(int(sample.images[number]), tuple(sample.positions[number].tolist()))

    def _record(self, label: int | None) -> None:
        if not self._is_asking:
            raise ValueError("No point waits for an answer. Call next_point first.")
        self._keep([*self.answers, label])
        self._is_asking = False

    def _keep(self, answers: list[int | None]) -> None:
        self.answers = answers

    def _answered(self) -> tuple[NDArray[Any], NDArray[Any]]:
        numbers = [number for number, label in enumerate(self.answers) if label is not None]
        return self.sample.strata[numbers], np.array([self.answers[n] for n in numbers], np.int64)

    def _estimate(self, strata: NDArray[Any], is_hit: NDArray[Any], claims: Any) -> Estimate:
        """Weigh the answers. A stratum with none is as the segmentation `claims`, or anything."""
        weights = self.sample.areas / self.sample.areas.sum()
        counts = np.bincount(strata, minlength=len(weights))
        seen = counts > 0
        shares = np.bincount(strata, is_hit, len(weights))[seen] / counts[seen]
        fraction = weights[seen] @ shares + weights[~seen] @ claims[~seen]
        low = _lower_limit(weights[seen], shares, counts[seen])
        high = 1 - _lower_limit(weights[seen], 1 - shares, counts[seen])
        return Estimate(min(float(fraction), 1.0), low, high)


def _lower_limit(weights: NDArray[Any], shares: NDArray[Any], counts: NDArray[Any]) -> float:
    """Return the score limit of a weighted sum of proportions, corrected for continuity.

    It is Wilson's for one stratum. The variance is that of the likeliest proportions which have
    the limit as their sum, and not that of the observed ones, which is 0 wherever few points
    showed no error. Those proportions follow from one Lagrange multiplier.
    """
    total, steps = float(weights @ shares), weights / counts
    slack = steps[shares > 0].max(initial=0) / 2
    if total <= slack:
        return 0.0

    def drop(log_multiplier: float) -> float:
        pull = np.exp(log_multiplier) * steps
        root = np.sqrt((1 - pull) ** 2 + 4 * pull * (1 - shares))
        return total - float(weights @ (2 * shares / (1 + pull + root)))

    def excess(log_multiplier: float) -> float:  # the variance is the drop over the multiplier
        fall = max(drop(log_multiplier), 0)
        return fall - slack - _Z * np.sqrt(fall / np.exp(log_multiplier))

    return max(total - drop(optimize.brentq(excess, -10, 60, xtol=1e-8)), 0.0)


def mean_interval(values: Any) -> tuple[float, float, float, float]:
    """Return the mean of some fields' values, their deviation, and Student's 95% interval.

    One field has no deviation and no interval: they are NaN.

    Examples
    --------
    >>> np.round(mean_interval([4, 5, 6]), 2).tolist()
    [5.0, 1.0, 2.52, 7.48]
    """
    values = np.asarray(values, float)
    if len(values) < 2:
        return float(values[0]), np.nan, np.nan, np.nan
    mean, deviation = float(values.mean()), float(values.std(ddof=1))
    reach = float(stats.t.ppf((1 + _LEVEL) / 2, len(values) - 1) * deviation / len(values) ** 0.5)
    return mean, deviation, mean - reach, mean + reach
