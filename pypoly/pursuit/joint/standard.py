"""A sample in standard form, which is the same whatever its order, origins, units and signs.

The search is random and takes discrete decisions, so equivariant formulas are not enough: it has
to see the same numbers in the same places. So they are rounded to single precision, which drops
the last bits that a change of units or of order disturbs.
"""

from dataclasses import dataclass, replace

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.errors import DataError
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.inference.dependence import frequencies
from pypoly.pursuit.joint.layout import added
from pypoly.pursuit.joint.solver.problem import Mapper, Problem
from pypoly.pursuit.terms import Sample

_GRID = 2.0**40  # values are first rounded to a multiple of 1 / _GRID standard deviations
_ROUNDING = 1e-14  # a column that varies by less than this share of its size is constant
_NEGLIGIBLE = 1e-9  # of the largest weight
_RANGE = 1e290  # of sizes, within which a unit direction and its projections are numbers
_OPEN = 1e-9  # keeps columns that outnumber the rows from counting as collinear
_CHUNK = 1 << 14


@dataclass(frozen=True)
class Standard:
    """Sorted rows of ``z = (x - centre) @ basis``, and the way back from their linear predictor.

    That is ``shift + link @ colouring``.
    """

    problem: Problem
    order: Ints  # each row's place in the sample
    centre: Floats
    basis: Floats
    shift: Floats
    colouring: Floats  # 0 for a constant response
    unit: float  # of a single response
    weight_unit: float

    def columns(self, predictors: tuple[int, ...]) -> Ints:
        """The rows of `z` that some predictors enter. A constant one enters none."""
        return np.flatnonzero(self.basis[list(predictors)].any(axis=0))

    def whitened(self, matrix: Floats, responses: float) -> "Standard":
        """The sample with its responses multiplied by `matrix`, and scaled back to variance 1."""
        y = self.problem.y @ matrix
        size = np.sqrt(np.mean(np.average(y**2, axis=0, weights=self.problem.weight))) or 1.0
        return replace(
            self,
            problem=replace(self.problem, y=y / size, responses=responses),
            colouring=size * np.linalg.inv(matrix) @ self.colouring,
        )

    def rotated(self, columns: Ints) -> "Standard":
        """The sample with `columns` replaced by their span, when they outnumber the rows."""
        z, others = self.problem.z, np.setdiff1d(np.arange(len(self.problem.z)), columns)
        axes = np.linalg.svd(z[columns].astype(float), full_matrices=False)[0][:, : z.shape[1] - 1]
        z = np.vstack([z[others], axes.T @ z[columns]])
        problem = replace(self.problem, z=z, correlation=z @ z.T / z.shape[1])
        basis = np.hstack([self.basis[:, others], self.basis[:, columns] @ axes])
        return replace(self, problem=problem, basis=basis)


def standardise(sample: Sample, family: Family, precision: type, run: Mapper) -> Standard:
    """Put a sample in standard form, with values of the floating-point type `precision`."""
    own = dict(enumerate(run(lambda values: _scale(values, precision), sample.x.T)))
    centre, spread = np.transpose([moments for _, *moments in own.values()])
    varying = np.flatnonzero(spread)
    _check_range(centre[varying], spread[varying])
    y, offset, shift, colouring, unit = _responses(sample, family, precision)
    weight, weight_unit, copies = _weights(sample, family, precision)
    rest = [*y.T, weight, *([] if offset is None else [offset])]
    key = _fingerprints([own[j][0] for j in varying.tolist()], rest, run)
    ranking = np.argsort(-np.abs(key), kind="stable")
    columns, sign = varying[ranking], np.where(key[ranking] < 0, -1.0, 1.0)
    order = _row_order([own[j][0] for j in columns] + rest, np.r_[sign, np.ones(len(rest))], run)
    z: Floats = np.empty((len(columns), len(y)), precision)

    def settle(j: int, sign: float, row: Floats) -> float:
        np.multiply(own.pop(j)[0][order], precision(sign), out=row)  # the old one is freed
        row -= (mean := precision(row.mean(dtype=float)))
        return sign * float(mean)

    centre[columns] += spread[columns] * list(run(settle, columns.tolist(), sign, z))
    basis = np.zeros((len(spread), len(columns)))
    basis[columns, np.arange(len(columns))] = sign / spread[columns]
    products = run(lambda rows: (part := z[:, rows].astype(float)) @ part.T, _chunks(len(y)))
    problem = Problem(
        z=z,
        y=y[order],
        weight=weight[order],
        offset=None if offset is None else offset[order],
        groups=None if sample.groups is None else _renumbered(sample.groups[order]),
        copies=copies,
        dispersed=not (family.learns or (family.categorical and np.isin(y, (0, 1)).all())),
        correlation=added(products) / len(y) + _OPEN * (len(z) >= len(y)) * np.eye(len(z)),
        responses=y.shape[1] - (family.name == "multinomial"),
        map=run,
    )
    return Standard(problem, order, centre, basis, shift, colouring, unit, weight_unit)


def _scale(values: Floats, precision: type, robust: bool = False) -> tuple[Floats, float, float]:
    """The values less their median, over their spread; and those two. A constant's spread is 0.

    Single precision is finest near 0, where the median puts most rows whatever the outliers are.
    """
    size = max(-values.min(), values.max(), np.finfo(float).tiny)
    scaled = values / size
    scaled -= (median := np.median(scaled))
    spread = scaled.std() if np.ptp(scaled) > _ROUNDING else 0.0
    spread = (robust and spread and np.median(np.abs(scaled))) or spread
    scaled *= _GRID / (spread or np.inf)
    if precision is np.float32:
        np.rint(scaled, out=scaled)
    scaled /= _GRID
    return scaled.astype(precision, copy=False), median * size, spread * size


def _responses(
    sample: Sample, family: Family, precision: type
) -> tuple[Floats, Floats | None, Floats, Floats, float]:
    """The responses and offset free of units; the shift and colouring of the link; the unit."""
    y, offset, q = sample.y, sample.offset, sample.y.shape[1]
    if family.has_units:
        y = y if offset is None else y - offset[:, None]
        scaled, shift, spread = map(
            np.array, zip(*(_scale(v, precision, family.learns) for v in y.T), strict=True)
        )
        return scaled.T.astype(float), None, shift, np.diag(spread), float(spread[0] or 1.0)
    unit = float(np.abs(y).mean() or 1.0) if family.scaled else 1.0
    shift, stretch = np.zeros(q), 1.0
    if family.link_name == "log":
        shift += np.log(unit)
    elif family.scaled:
        stretch = float(family.link(np.array(unit)))
    if offset is not None:
        middle = np.median(offset) if family.link_name == "log" else 0.0
        shift, offset = (
            shift - middle,
            ((offset - middle) / stretch).astype(precision).astype(float),
        )
    y = (y / unit).astype(precision).astype(float) if family.scaled else y
    return y, offset, shift, stretch * (np.eye(q) - (q > 1) / q), unit


def _weights(sample: Sample, family: Family, precision: type) -> tuple[Floats, float, bool]:
    """The weights, the unit that they are in, and whether they count copies of rows.

    Those of proportions and rates are their denominators, and whole ones on whole responses are
    frequencies. Of any others, only the ratios matter.
    """
    w, largest = sample.w, sample.w.max()
    copies = frequencies(sample, family) is not None
    if copies or (not family.scaled and (sample.y % 1).any()):
        return w, 1.0, copies
    shares = np.maximum(w / largest, 1e-30).astype(precision).astype(float)
    if np.count_nonzero(shares > _NEGLIGIBLE) < 4:
        raise DataError(f"fewer than 4 rows have more than {_NEGLIGIBLE:g} of the largest weight")
    mean = float(precision(shares.mean()))
    return shares / mean, largest * mean, False


def _chunks(n: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, n, _CHUNK)]


def _fingerprints(columns: list[Floats], rest: list[Floats], run: Mapper) -> Floats:
    """A number for each column that changes sign with it, and ignores the order of the rest."""

    def part(rows: slice) -> Floats:
        block = np.array([values[rows] for values in columns], float)
        others = sum(np.sqrt(2 + k) * values[rows] for k, values in enumerate(rest))
        generic = np.einsum("ji,ji->i", block, block) + others
        return block @ (np.abs(generic - np.rint(generic)) - 0.25)

    return added(run(part, _chunks(len(rest[0]))))


def _row_order(columns: list[Floats], signs: Floats, run: Mapper) -> Ints:
    """The rows by a hash of their values: an order that looks random, and depends on no other."""

    def part(rows: slice) -> np.ndarray:
        hashed = np.zeros(len(columns[0][rows]), np.uint64)
        for values, sign in zip(columns, signs, strict=True):
            hashed ^= (values[rows] * sign + 0.0).astype(float).view(np.uint64)
            hashed ^= hashed >> np.uint64(31)
            hashed *= np.uint64(0x9E3779B97F4A7C15)
        return hashed

    return np.argsort(np.concatenate(list(run(part, _chunks(len(columns[0]))))))


def _renumbered(codes: Ints) -> Ints:
    """Codes from 0, in the order of their first rows."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _check_range(centre: Floats, spread: Floats) -> None:
    if not len(spread):
        raise DataError("no predictor varies by more than rounding error")
    largest, least = float(max(np.abs(centre).max(), spread.max())), float(spread.min())
    if max(largest, 1.0) > _RANGE * min(least, 1.0):
        raise DataError(
            f"the predictors' sizes run from {least:.0e} to {largest:.0e}: rescale them"
        )
