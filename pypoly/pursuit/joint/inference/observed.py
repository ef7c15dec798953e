"""A fit beside its rows, in standard units: what the tests and the effects both start from."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.fit import JointFit, RankedTerm
from pypoly.pursuit.joint.inference.dependence import Dependence, frequencies
from pypoly.pursuit.joint.inference.freedom import posterior_of
from pypoly.pursuit.joint.inference.regressors import Scaling, least_ridge
from pypoly.pursuit.joint.inference.shapes import Shapes
from pypoly.pursuit.terms import Sample


class Likelihood(NamedTuple):
    """The weighted likelihood of the rows, to second order."""

    deviance: Floats  # for each response if they have units of their own, or else one number
    score: Floats  # rows × responses
    weight: Floats  # each row's information, for a typical response
    root: Floats  # of the information at unit weight, as the family gives it


class Observed:
    """The predictors `z`, the link `eta` and the likelihood `full` of a fit to a sample."""

    def __init__(
        self,
        fit: JointFit,
        sample: Sample,
        cov_type: str,
        maxlags: int | None,
        flexible: Collection[int],
    ) -> None:
        self.flexible = flexible  # the columns that the formula lets bend
        self.fit, self.sample = fit, sample
        copies = frequencies(sample, fit.family)
        self.dependence = Dependence.of(len(sample.w), cov_type, sample.groups, maxlags, copies)
        self.posterior = posterior_of(fit)
        self.w = sample.w / sample.w.max()
        self.scaling = Scaling.of(sample.x)
        self.z = np.asfortranarray(self.scaling(sample.x))
        self.unit = Scaling.of(sample.y).spread if fit.family.has_units else np.ones(1)
        self.responses = max(sample.y.shape[1] - fit.family.categorical, 1)  # that are free
        # Classes and counts say less than measurements do, and so bear half as many columns.
        self.ridge = least_ridge(self.dependence.size / (1 + fit.family.bounded), self.z.shape[1])
        self.dispersed = not (fit.family.categorical and np.isin(sample.y, (0, 1)).all())
        self.eta = self.link(sample.x)
        self.full = self.likelihood(self.eta)

    def link(self, x: Floats) -> Floats:
        """The fit at rows `x`, with no offset."""
        return self.fit.predict(x) / self.unit

    def likelihood(self, eta: Floats) -> Likelihood:
        """The likelihood at some `link` of the sample's rows."""
        sample, family = self.sample, self.fit.family.in_units(1 / self.unit[0])
        if sample.offset is not None:
            eta = eta + sample.offset[:, None] / self.unit
        deviance, score, root = family.working(sample.y / self.unit, eta)
        information = root**2 if root.ndim == 1 else np.sum(root**2, axis=(0, 2)) / self.responses
        return Likelihood(
            self.w @ (score**2 if len(self.unit) > 1 else deviance[:, None]),
            self.w[:, None] * score,
            self.w * np.maximum(information, 1e-12 * information.max()),
            root,
        )

    @cached_property
    def dispersion(self) -> Floats:
        """The variance of a row's score over its weight, for each `Likelihood.deviance`."""
        dependence, full = self.dependence, self.full
        squares = np.sum(dependence.singly(full.score) ** 2, axis=0)
        left = max(1 - self.posterior.edf / dependence.size, 0.1)
        dispersion = squares / full.weight.sum() / left + 1e-24 * self.w.mean()
        if not self.fit.family.categorical:
            return dispersion
        if not self.dispersed:
            return np.sum(dependence.singly(self.w[:, None]) ** 2, axis=0) / self.w.sum()
        return dispersion.sum(keepdims=True) / self.responses

    @cached_property
    def sizes(self) -> Floats:
        """The size of each term."""
        return np.array([np.abs(term.coefficients / self.unit).max() for term in self.fit.terms])

    @cached_property
    def shapes(self) -> Shapes:
        """The bends and products of the columns that the fit leans on most."""
        use = np.zeros(self.z.shape[1])
        for term, size in zip(self.fit.terms, self.sizes, strict=True):
            entries = np.abs(
                term.direction * (1 if isinstance(term, RankedTerm) else self.scaling.spread)
            )
            use += size * entries / (entries.max() or 1.0)
        ranked = [j for j in np.argsort(-use, kind="stable").tolist() if j in self.flexible]
        return Shapes(self.z, ranked, self.w, self.dependence, wide=self.ridge > 0)
