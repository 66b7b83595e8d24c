"""Learning one class from its examples and the unlabelled image around them.

Two things are learned. An ensemble tells the examples from a random sample of the image, which
ranks pixels as a classifier with true negatives would [1]_. That says nothing of a texture that
the image lacks, nor of an image that has no other, so the distance of the wider surroundings from
the examples' is measured too, in a unit that means the same on every image.

References
----------
.. [1] Elkan and Noto (2008). Learning classifiers from only positive and unlabeled data. KDD.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.blas import serial_blas
from .._core.compiling import float_kernel
from .._core.threads import thread_map
from ..segmentation.cells import BOUNDED, NARROW, WIDE
from ..segmentation.features import PixelFeatures
from ..segmentation.forest import Forest
from ..segmentation.grids import Bytes, Floats, blur, enlarge, spread
from ..segmentation.profiles import Role
from ..segmentation.training_set import Samples
from .rows import Rows, moments, standardised
from .self_training import Student, isodata, self_train

# All were chosen on four of the eight sets of real images, on mosaics and on plain textures.
_FORESTS = ((0.22, Role.TONE, 16), (0.18, Role.DETAIL, 12))  # weight, last role, trees
_PIXEL_WEIGHT, _PIXEL_SHRINKAGE = 0.3, 0.1
_CELL_WEIGHT, _CELL_SHRINKAGE = 0.3, 0.4
_DISTANCE_WEIGHTS = (0.25, 1.2)  # for a phase of a texture, and for a whole texture
_DIVERGENCES = (0.4, 1.2)  # of the grey levels from the surroundings': a whole texture; a phase
_SAME, _KNOWN = 0.5, 0.85  # distances: most of a texture lies within the first, little beyond both
_MOST_OF_IMAGE = (0.45, 0.75)  # the shares between which an image comes to be all one texture
_SEPARATIONS = (11, 16)  # squared Mahalanobis distances: of classes by chance; of true ones
_MARGIN = 1.4  # of the limit, beyond the distances of what is found in the example's own image
_FADING = 1.5  # the map is divided by this at the limit, and in proportion further out
_STEEPNESS = 8.0  # log odds, from the mean score of the rest to that of the class
_SMOOTHING = 1.0  # pixels
_UNLABELLED, _PROTOTYPES, _FEWEST = 2000, 100, 150
_PIXEL_SPAN, _CELL_SPAN = 2**15, 2**11  # scored at once


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Widely pooled measures of the examples, in coordinates in which a texture varies by 1."""

    centre: Floats
    whitening: Floats
    points: Floats

    @classmethod
    def of(cls, examples: Floats, others: Floats) -> Self:
        """Take the variation from the narrow pooling's departures from the wide one."""
        own, rest = (rows[:, NARROW] - rows[:, WIDE] for rows in (examples, others))
        scale = np.sqrt(moments(own).diagonal() + moments(rest).diagonal()) + 1e-3
        own, rest = own / scale, rest / scale
        within = moments(own) + moments(rest)
        within[np.diag_indices_from(within)] += np.trace(within) / len(within) + 1e-3
        whitening = np.linalg.inv(np.linalg.cholesky(within)).T
        whitening /= scale[:, np.newaxis] * np.sqrt(np.square(own @ whitening).sum(1).mean() + 1)
        wide = examples[spread(len(examples), _PROTOTYPES), WIDE]
        centre: Floats = wide.mean(axis=0)
        return cls(centre, whitening.astype(np.float32), (wide - centre) @ whitening)

    def distances(self, wide: Floats) -> Floats:
        """Return each row's squared distance from the nearest prototype."""
        points = (wide - self.centre) @ self.whitening
        products = (-2 * self.points) @ points.T
        products += np.square(self.points).sum(axis=1, keepdims=True)
        squares: Floats = products.min(axis=0) + np.einsum("ij,ij->i", points, points)
        return squares.clip(0)


@dataclass(frozen=True, eq=False)
class OneClass:
    """A score for each pixel: a sum of terms for its own profile and for its cell.

    Attributes
    ----------
    forests : tuple of (float, Forest)
        Each with the weight of its log odds.
    pixel_weights, cell_weights : ndarray
        Of the profile, and of each pooling's measures.
    prototypes : Prototypes
    distance_weight : float
    threshold : float
        The score of a pixel that is as likely to be of the class as not.
    limit : float
        The distance around which surroundings come to be unlike the class's, whatever the score.
    """

    forests: tuple[tuple[float, Forest], ...]
    pixel_weights: Floats
    cell_weights: Floats
    prototypes: Prototypes
    distance_weight: float
    threshold: float = 0.0
    limit: float = _KNOWN

    @classmethod
    @serial_blas()
    def fit(cls, examples: Rows, features: PixelFeatures, are_its_own: bool) -> Self:
        """Learn the `examples` against an image. If they `are_its_own`, it surely has the class."""
        others = Rows.of(features, features.image.valid, _UNLABELLED)
        prototypes = Prototypes.of(examples.cells, others.cells)
        distances = prototypes.distances(others.cells[:, WIDE])
        around = np.argsort(distances)[: max(_FEWEST, np.count_nonzero(distances < _SAME))]
        levels = np.isin(features.roles, (Role.LEVEL, Role.TONE))
        divergence = _divergence(examples.pixels[:, levels], others.pixels[:, levels], around)
        wholeness = float(np.interp(divergence, _DIVERGENCES, (1, 0)))

        teacher = cls._teacher(examples, others, features.roles, prototypes, wholeness)
        scores = np.add(*teacher._terms(others))
        typical = float(sum(term.mean() for term in teacher._terms(examples)))
        is_all = float(np.interp(wholeness * np.mean(distances < _SAME), _MOST_OF_IMAGE, (0, 1)))
        student = self_train(examples, others, scores, isodata(scores, typical), 1 - is_all)
        if wholeness > 0 and student.separation < _SEPARATIONS[0]:
            # That split is by chance. The true one may lie at the end of the whole texture.
            teacher_of_whole = replace(teacher, distance_weight=_DISTANCE_WEIGHTS[1])
            scores = np.add(*teacher_of_whole._terms(others))
            wider = self_train(examples, others, scores, distances < _SAME, 0)
            if wider.separation > 2 * _SEPARATIONS[0]:
                teacher, student = teacher_of_whole, wider
        model = teacher._pooled_with(student)
        scores = np.add(*model._terms(others))
        # Where all is one texture, the two classes are only what chance put under the stroke.
        is_all *= float(np.interp(student.separation, _SEPARATIONS, (1, 0)))
        lowest = np.quantile(scores, np.mean(distances > _KNOWN))
        threshold = student.threshold - is_all * max(0, student.threshold - float(lowest))
        found = distances[scores >= threshold]
        reach = np.percentile(found, 90) if are_its_own and len(found) else 0
        return replace(model, threshold=threshold, limit=max(_KNOWN, _MARGIN * float(reach)))

    @classmethod
    def _teacher(
        cls,
        examples: Rows,
        others: Rows,
        roles: NDArray[np.intp],
        prototypes: Prototypes,
        wholeness: float,
    ) -> Self:
        """Return the ensemble that tells the examples from all the others."""
        local = [NARROW, BOUNDED]
        own, rest = (
            rows.cells[:, local].reshape(len(rows.cells), -1) for rows in (examples, others)
        )
        cell_weights = np.zeros_like(others.cells[0])
        cell_weights[local] = _discriminant(own, rest, _CELL_SHRINKAGE).reshape(len(local), -1)
        return cls(
            _forests(examples.pixels, others.pixels, roles),
            _PIXEL_WEIGHT * _discriminant(examples.pixels, others.pixels, _PIXEL_SHRINKAGE),
            _CELL_WEIGHT * cell_weights,
            prototypes,
            float(np.interp(wholeness, (0, 1), _DISTANCE_WEIGHTS)),
        )

    def _pooled_with(self, student: Student) -> Self:
        share = student.teacher_weight
        return replace(
            self,
            forests=tuple((share * weight, forest) for weight, forest in self.forests),
            pixel_weights=share * self.pixel_weights + student.pixel_weights,
            cell_weights=share * self.cell_weights + student.cell_weights,
            distance_weight=share * self.distance_weight,
        )

    @serial_blas()
    def predict(self, features: PixelFeatures) -> Floats:
        """Return for each pixel a value from 0 to 1, which is above a half on the class."""
        cells, calibration, columns = features.cells, features.calibration, features.columns
        flat = cells.values.reshape(len(cells.values), cells.valid.size, -1)[..., : cells.invariant]
        on_cells = np.empty((2, cells.valid.size), np.float32)
        on_pixels = np.empty(columns.shape[1], np.float32)

        def score_cells(start: int) -> None:
            span = slice(start, start + _CELL_SPAN)
            on_cells[:, span] = self._cell_scores(flat[:, span])

        def score_pixels(start: int) -> None:
            span = slice(start, start + _PIXEL_SPAN)
            on_pixels[span] = self._pixel_scores(columns, span)

        thread_map(score_cells, range(0, cells.valid.size, _CELL_SPAN))
        thread_map(score_pixels, range(0, len(on_pixels), _PIXEL_SPAN))
        shape = features.image.shape
        scores, distances = on_cells.reshape(2, *cells.valid.shape)
        odds = blur(on_pixels.reshape(shape), _SMOOTHING * np.array(calibration.scales))
        odds += enlarge(scores - self.threshold, calibration.steps, shape)
        odds *= _STEEPNESS
        # Like the logistic function this passes a half at 0, but it never rounds to 0 or 1.
        odds /= 2 * np.sqrt(np.square(odds) + 4)
        odds += 0.5
        # A factor keeps the order of the pixels in an image that is all beyond the limit.
        known = 1 / np.maximum(1, distances * np.float32(_FADING / self.limit))
        odds *= enlarge(known, calibration.steps, shape)
        return odds

    def _terms(self, rows: Rows) -> tuple[Floats, Floats]:
        columns, pooled = np.ascontiguousarray(rows.pixels.T), rows.cells.swapaxes(0, 1)
        return self._pixel_scores(columns, slice(0, None)), self._cell_scores(pooled)[0]

    def _pixel_scores(self, columns: Bytes, span: slice) -> Floats:
        votes = [weight * _log_odds(forest, columns, span) for weight, forest in self.forests]
        scores: Floats = np.sum(votes, axis=0)
        _add_products(columns, span.start, self.pixel_weights, scores)
        return scores

    def _cell_scores(self, pooled: Floats) -> tuple[Floats, Floats]:
        """Return the cells' term of the score, and their distance from the prototypes."""
        distances = self.prototypes.distances(pooled[WIDE])
        scores = sum(pooled[k] @ self.cell_weights[k] for k in (NARROW, BOUNDED, WIDE))
        return scores - self.distance_weight * np.log(distances + 0.1), distances


def _discriminant(examples: NDArray[Any], others: NDArray[Any], shrinkage: float) -> Floats:
    """Return the direction in which the examples lie far out and vary little.

    Along it the `others` have a deviation of 1.
    """
    own, rest, scale = standardised(examples, others)
    mean = own.mean(axis=0)
    within = moments(own - mean) + shrinkage * np.eye(len(mean), dtype=np.float32)
    direction = np.linalg.solve(within, mean)
    weights: Floats = direction / (scale * ((rest @ direction).std() + 0.01))
    return weights


def _forests(
    examples: Bytes, others: Bytes, roles: NDArray[np.intp]
) -> tuple[tuple[float, Forest], ...]:
    """Return forests that tell the two apart, weighted as if their log odds varied alike."""
    classes = np.repeat([0, 1], [len(others), len(examples)])
    weights = (1 / np.bincount(classes)[classes]).astype(np.float32)
    samples = Samples(np.concatenate([others, examples]), classes, weights)
    columns = np.ascontiguousarray(others.T)

    def fit(member: tuple[float, Role, int]) -> tuple[float, Forest]:
        weight, last_role, trees = member
        forest = Forest.fit(samples, 2, np.flatnonzero(roles <= last_role), trees)
        return weight / max(float(_log_odds(forest, columns, slice(None)).std()), 0.1), forest

    return tuple(thread_map(fit, _FORESTS))


def _log_odds(forest: Forest, columns: Bytes, span: slice) -> Floats:
    against, favour = forest.predict(columns, span) + np.float32(0.02)
    odds: Floats = np.log(favour / against)
    return odds


def _divergence(examples: Bytes, others: Bytes, around: NDArray[np.intp]) -> float:
    """Return how far the examples' mean is from that of the others `around`, and how much narrower.

    A stroke across a texture meets all its grey levels; one on a crack or in a grain does not.
    """
    own, rest, _ = standardised(examples, others)
    rest, identity = rest[around], np.eye(own.shape[1])
    narrow, broad = (moments(rows - rows.mean(axis=0)) for rows in (own, rest))
    shift = own.mean(axis=0) - rest.mean(axis=0)
    volumes = np.linalg.slogdet(np.stack([narrow, broad]) + 0.1 * identity)[1]
    return float(shift @ np.linalg.solve(broad + 0.3 * identity, shift) + volumes[1] - volumes[0])


@float_kernel
def _add_products(columns: Bytes, start: int, weights: Floats, scores: Floats) -> None:
    """Add ``weights @ columns[:, start:]`` to as many `scores` as there are."""
    for feature in range(len(weights)):
        values, weight = columns[feature, start:], weights[feature]
        for i in range(len(scores)):
            scores[i] += weight * np.float32(values[i])
