"""Tests that a variable has no effect at all, which keep their level after a search.

The fit's own terms were chosen to look good, so they cannot be tested. Instead the variable is
replaced by what the others predict of it, which turns the fit into a model without it, and that
model's residuals are compared with what was taken away. The comparison is right if either the
prediction or the model is, and its error is the product of theirs.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, chdtri, fdtrc

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.inference.dependence import Dependence
from pypoly.pursuit.joint.inference.observed import Observed
from pypoly.pursuit.joint.inference.regressors import (
    Scaling,
    Span,
    bends_of,
    orthonormal,
    standardised,
)
from pypoly.pursuit.joint.inference.shapes import BENDS

# How the level is shared out. Most goes to a straight effect, for nearly the GLM's power there.
_STRAIGHT, _BENT, _INTERACTING, _ALONG_RIDGES, _FOUND = 0.87, 0.05, 0.055, 0.015, 0.005
_LARGE = 0.005  # the rest, for a straight effect too large for the score test to measure
_REACH = 2.0  # standard deviations; a product with long tails would be judged by a few rows
_MOST_RIDGES = 3
_ESTABLISHED = 30.0  # the χ² that a ridge must reach without the variable
_SEARCHED = 8.0  # degrees of freedom that a search may have used beyond those that it kept


class Verdict(NamedTuple):
    """A p-value, and the χ² on `df` degrees of freedom that has it."""

    df: float
    statistic: float
    pvalue: float


class _Evidence(NamedTuple):
    statistic: float
    pvalue: float


_NONE = _Evidence(0.0, 1.0)


def variable_test(observed: Observed, columns: Ints) -> Verdict:
    """Test the variable that these columns of x, in increasing order, depend on."""
    shapes, own = observed.shapes, observed.z[:, columns]
    chosen, span = shapes.predicting(columns, columns)
    novel = span.residual(own)
    df = orthonormal(novel, observed.w).shape[1] * observed.responses
    if not df:
        return Verdict(0.0, np.nan, np.nan)
    x = observed.sample.x.copy(order="F")
    x[:, columns] -= novel * observed.scaling.spread[columns]
    eta = observed.link(x)
    start = without = observed.likelihood(eta)
    if shapes.wide:  # the fit's many slopes cannot be refitted, so a few columns take its place
        more, span = shapes.choose(Scaling.of(observed.sample.y)(observed.sample.y), span, columns)
        chosen, eta = np.hstack([chosen, more]), np.broadcast_to(eta.mean(axis=0), eta.shape)
        start = observed.likelihood(eta)
    if not np.array_equal(start.weight, observed.w):
        span = Span(np.hstack([shapes.given(columns), chosen]), start.weight)
    fitted = standardised(eta)
    null = _Null(span.extended(fitted), start.score, observed.dependence)
    beside = null.span.extended(own)
    found = [
        (_STRAIGHT, null.compare(own, null.span)),
        (_LARGE, null.compare_fitted(own)),
        (_FOUND, _owed(observed, eta + null.step, without.deviance, df)),
    ]
    for j, column in enumerate(columns):
        if (bends := shapes.bends(column)).size:
            # They go with the bends of its prediction, which the model may have missed.
            alike = bends_of(standardised(own[:, j] - novel[:, j]), BENDS + 1)
            found.append((_BENT, null.compare(bends, beside.extended(alike))))
            break
    others = np.hstack([np.delete(observed.z, columns, axis=1), fitted])
    slopes = _established_slopes(observed, x, span, eta, null.residual)
    for share, multipliers in [(_INTERACTING, others), (_ALONG_RIDGES, slopes)]:
        if multipliers.any():
            found.append((share, null.compare_products(novel, multipliers, beside)))
    return _combined(found, df)


def _established_slopes(
    observed: Observed, x: Floats, span: Span, eta: Floats, noise: Floats
) -> Floats:
    """The slopes of the largest ridges that explain too much at `x` to be the search's luck.

    A variable that belongs in such a ridge acts in proportion to its slope.
    """
    fit, slopes, weight = observed.fit, np.empty((len(x), 0)), span.weight
    ridges = [m for m in np.argsort(-observed.sizes) if fit.kinds[m] == "ridge"][:_MOST_RIDGES]
    if not ridges:
        return slopes
    bent = span.residual(eta) + noise
    variance = weight**2 @ noise**2 / weight.sum() + 1e-300
    for m, projection in zip(ridges, fit.only(ridges).projections(x), strict=True):
        curve = fit.terms[m].curve
        shape = orthonormal(span.residual(curve(projection)[:, None]), weight)
        if np.max(((weight * shape.T) @ bent) ** 2 / variance, initial=0) > _ESTABLISHED:
            slopes = np.column_stack([slopes, curve.derivative(projection) * np.ptp(projection)])
    return standardised(slopes)


def _owed(observed: Observed, eta: Floats, deviance: Floats, df: int) -> _Evidence:
    """An F test of the fit against `eta`, as if it had spent all its freedom on the difference.

    No search gains so much by chance, so this catches any large effect that was found. `deviance`
    is that before the scoring step that gave `eta`, which may have overshot.
    """
    full, dependence, dispersion = observed.full, observed.dependence, observed.dispersion
    edf, change = observed.posterior.edf, observed.eta - eta
    spent = edf * observed.responses + df + _SEARCHED
    left = dependence.count - (edf if dependence.independent else spent)
    if left < 1 or not change.any():
        return _NONE
    gain = np.minimum(deviance, observed.likelihood(eta).deviance) - full.deviance
    along = np.sum(change * full.score / dispersion, axis=1, keepdims=True)
    excess = np.sum(dependence.units(along) ** 2) / np.sum(full.weight @ change**2 / dispersion)
    statistic = max(np.sum(gain / dispersion), 0) / max(excess * dependence.count / left, 1)
    return _Evidence(statistic, fdtrc(spent, left, statistic / spent))


class _Null:
    """The model without a variable, after a scoring step on the columns of `span`."""

    def __init__(self, span: Span, score: Floats, dependence: Dependence) -> None:
        self.span, self.dependence = span, dependence
        working = score / span.weight[:, None]
        self.residual = span.residual(working)
        self.step = working - self.residual
        score = self.residual * span.weight[:, None]
        single = dependence.singly(score)
        values, vectors = np.linalg.eigh(single.T @ single / span.weight.sum())
        kept = values > max(1e-9 * values[-1], 1e-24)
        self.score = score @ (vectors[:, kept] / np.sqrt(values[kept]))  # of variance `weight`

    def compare(self, features: Floats, span: Span) -> _Evidence:
        """The score test for what `span` leaves of some standardised features.

        Its variance is the sandwich. That is too small if a rare class happens to have no event, so
        as far as the features are skewed, it must also pass under the family's own variance.
        """
        features, dependence = orthonormal(span.residual(features), span.weight), self.dependence
        scores = (features[:, :, None] * self.score[:, None]).reshape(len(features), -1)
        total, df, left = scores.sum(axis=0), scores.shape[1], dependence.size - self.span.df
        if not df or left < features.shape[1] + 0.5:
            return _NONE
        if dependence.scarce(self.span.df):  # the classical F test
            share = total @ total / np.sum(self.score**2 / span.weight[:, None])
            rest = left * self.score.shape[1] - df
            return _Evidence(share * left, betainc(rest / 2, df / 2, max(1 - share, 0)))
        taken = self._leverage(features)
        plain = total @ total * (1 - taken)
        units = dependence.units(scores)
        values, vectors = np.linalg.eigh(units.T @ units)
        root = vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])
        robust = np.sum((total @ root) ** 2) * (1 - taken)
        shares = np.sum((units @ root) ** 2, axis=1, keepdims=True)
        crowding = dependence.crowding(shares)[0]
        statistic, pvalue = _self_normalised(robust, root.shape[1], crowding)
        other = max(pvalue, _self_normalised(plain, df, df * (df + 2) / (left + 2)).pvalue)
        leading = features @ np.linalg.svd(total.reshape(features.shape[1], -1))[0][:, 0]
        skew = min(abs(span.weight @ leading**3) * np.sqrt(span.weight.sum()), 1)
        return _Evidence(statistic, pvalue ** (1 - skew) * other**skew)

    def compare_fitted(self, features: Floats) -> _Evidence:
        """The F test, discounted by a sandwich of the residuals that the features leave.

        `compare` counts an effect as noise, which bounds its χ² by the number of rows that matter.
        """
        span, dependence, weight = self.span, self.dependence, self.span.weight[:, None]
        features = orthonormal(span.residual(features), span.weight)
        total = features.T @ self.score
        left = min(dependence.size - span.df, dependence.count - 1) - len(total)
        if left < 1 or not total.any():
            return _NONE
        change = features @ total
        rest = self.score - weight * change
        noise = np.sum(rest**2 / weight) / (dependence.size - span.df - len(total)) / rest.shape[1]
        along = np.sum(change * rest, axis=1, keepdims=True) / np.linalg.norm(total)
        robust = np.sum(dependence.units(along) ** 2) / max(1 - self._leverage(features), 0.1) ** 2
        statistic = np.sum(total**2) / max(noise, robust, 1e-30)
        return _Evidence(statistic, fdtrc(total.size, left, statistic / total.size))

    def compare_products(self, novel: Floats, multipliers: Floats, span: Span) -> _Evidence:
        """The test of the most promising product of a column of each, allowing for the choice."""
        weight, score = self.span.weight[:, None], self.score
        multipliers = multipliers.clip(-_REACH, _REACH)
        noise = np.sum(self.dependence.singly(score) ** 2, axis=1, keepdims=True) + weight
        variance = (novel**2 * noise).T @ multipliers**2
        promise = sum(((novel * each[:, None]).T @ multipliers) ** 2 for each in score.T)
        j, k = np.unravel_index(np.argmax(promise / (variance + 1e-9)), variance.shape)
        statistic, pvalue = self.compare(standardised(novel[:, [j]] * multipliers[:, [k]]), span)
        return _Evidence(statistic, _least_of(pvalue, variance.size))

    def _leverage(self, features: Floats) -> float:
        """The share of the features' scores that the model's columns have taken from the units."""
        dependence = self.dependence
        if dependence.independent:  # a row's leverage goes roughly with its weight
            weight = self.span.weight[:, None]
            each = self.span.df * dependence.singly(weight) ** 2 / weight.sum()
            return min(np.sum(each * features**2) / features.shape[1], 0.9)
        taken = 0.0
        for columns, inverse in self.span.parts():
            for feature in features.T * np.sqrt(self.span.weight):
                sums = dependence.sums(columns * feature[:, None])
                taken += np.sum(sums @ inverse * sums)
        return min(taken / features.shape[1], 1.0)


def _self_normalised(statistic: float, df: int, crowding: float) -> _Evidence:
    """The tail of a χ² whose variance was estimated from its own summands.

    Were their signs random, it would have mean `df` and variance 2 (`df` − `crowding`), where the
    last is the sum of their squared leverages. A scaled χ² with those moments is too skewed, and
    so rejects too often at 5%: its variance is given back a little.
    """
    if not df:
        return _NONE
    scale = max(1 - crowding / df * (df + 2) / (df + 4), 0.6)
    return _Evidence(statistic, chdtrc(df / scale, statistic / scale))


def _least_of(pvalue: float, count: float) -> float:
    """Šidák's p-value for the least of `count`."""
    return -np.expm1(count * np.log1p(-pvalue)) if pvalue < 1 else 1.0


def _combined(found: list[tuple[float, _Evidence]], df: int) -> Verdict:
    """The least p-value, after each has paid for its share of the level."""
    total = sum(share for share, _ in found)
    pvalue = min(_least_of(evidence.pvalue, total / share) for share, evidence in found)
    largest = max(evidence.statistic for _, evidence in found)
    return Verdict(df, chdtri(df, pvalue) if pvalue > 1e-300 else largest, pvalue)
