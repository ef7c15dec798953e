"""The records of the joint method."""

from typing import Any

import numpy as np

from pypoly.io.stored import Migration, Stored

_FIT = "terms", "yb", "ys", "gofn"
_PIECE = "theta", "prior", "origin"
_FAMILY = "link_name", "theta", "learns"

RECORDS: dict[str, tuple[str, ...]] = {
    "rescaled-fit": _FIT,
    "family-gaussian": _FAMILY,
    "family-student": (*_FAMILY, "spread"),
    "family-gamma": _FAMILY,
    "family-tweedie": _FAMILY,
    "family-poisson": _FAMILY,
    "family-negative-binomial": _FAMILY,
    "family-binomial": _FAMILY,
    "family-multinomial": _FAMILY,
    "spline-curve": ("coefficients", "breaks", "slope", "seen", "held", "tails"),
    "ranked-term": ("direction", "coefficients", "curve", "edf"),
    "joint-basis": ("breaks", "matrix", "sloped", "held"),
    "joint-level": _PIECE,
    "joint-straight": (*_PIECE, "columns", "loading"),
    "joint-smooth": (*_PIECE, "columns", "basis", "axis", "shape"),
    "joint-noise": ("chosen", "coefficients"),
    "joint-posterior": (
        *("centre", "basis", "correlation", "shift", "colouring"),
        *("pieces", "published", "frames"),
        *("penalty", "covariance", "edf", "dispersion", "unevenness", "noise"),
    ),
    "joint-fit": (*_FIT, "family", "kinds", "origins", "criteria", "ranks", "posterior"),
    "joint-results": ("model", "fit"),
}


def _curve_from_1(old: Stored) -> Stored:
    """Curves had even knots, and went on for a tenth of their range before they turned flat."""
    least, most = old.fields["seen"]
    fields = {
        "coefficients": old.fields["coefficients"],
        "breaks": np.array(old.fields["span"]),
        "slope": 0.0,
        "seen": (least, most),
        "held": (least - 0.1 * (most - least), most + 0.1 * (most - least)),
        "tails": (0.0, 0.0),
    }
    return Stored("spline-curve", fields)


def _fit_from_1(old: Stored) -> Stored:
    """Every fit was Gaussian, and every term a ridge that the search had found."""
    count, posterior = len(old.fields["terms"]), old.fields["posterior"]
    return old.with_fields(
        family=Stored("family-gaussian", {"link_name": "identity", "theta": 0.0, "learns": False}),
        kinds=("ridge",) * count,
        origins=(-1,) * count,
        criteria={},
        ranks=(),
        posterior=posterior and _posterior_from_1(posterior.fields, old.fields),
    )


def _posterior_from_1(old: dict[str, Any], fit: dict[str, Any]) -> Stored:
    """The parameters were all curves, all directions, all loadings, and then the intercepts.

    The penalties were not kept, so those that the covariance implies stand in.
    """
    working = old["working"].fields
    terms, level = [term.fields for term in working["terms"]], working["yb"]
    curves, r, q = [term["curve"].fields for term in terms], old["basis"].shape[1], len(level)
    widths = (
        [len(c["coefficients"]) for c in curves] + [r] * len(terms) + [q * (q > 1)] * len(terms)
    )
    *blocks, intercepts = np.split(np.arange(sum(widths) + q), np.cumsum(widths))
    order = np.concatenate(
        [intercepts, *(b for m in range(len(terms)) for b in blocks[m :: len(terms)])]
    )
    pieces, frames = [Stored("joint-level", {"theta": level, "prior": None, "origin": -1})], []
    shift = fit["yb"] - level @ old["colouring"]
    for term, curve, published in zip(terms, curves, fit["terms"], strict=True):
        own, public = curve["coefficients"], published.fields["curve"].fields
        basis = {"breaks": curve["breaks"], "matrix": np.eye(len(own)), "sloped": False}
        piece = {
            "theta": np.r_[own, term["direction"], term["coefficients"][: q * (q > 1)]],
            "prior": None,
            "origin": -1,
            "columns": np.arange(r),
            "basis": Stored("joint-basis", basis | {"held": curve["held"]}),
            "axis": None,
            "shape": None,
        }
        pieces.append(Stored("joint-smooth", piece))
        stretch = np.ptp(public["breaks"]) / np.ptp(curve["breaks"])
        size = max(np.ptp(own) / np.ptp(public["coefficients"]), 1e-100)
        frames.append([public["breaks"][0] - stretch * curve["breaks"][0], stretch, size])
        shift = (
            shift
            - (own[0] - size * public["coefficients"][0]) * term["coefficients"] @ old["colouring"]
        )
    covariance = old["covariance"][np.ix_(order, order)]
    dispersion = float(
        old["noise"][0] ** 2
        if q == 1
        else np.mean((old["noise"] / np.hypot.reduce(old["colouring"]).clip(1e-300)) ** 2)
    )
    kept = {
        name: old[name] for name in ("centre", "basis", "colouring", "edf", "unevenness", "noise")
    }
    return Stored("joint-posterior", kept).with_fields(
        correlation=np.eye(r),  # the basis already left out what is not identified
        shift=shift,
        pieces=tuple(pieces),
        published=np.arange(1, len(pieces)),
        frames=np.array(frames),
        penalty=np.diag(dispersion / covariance.diagonal().clip(1e-12)) / 10,
        covariance=covariance,
        dispersion=dispersion,
    )


MIGRATIONS: dict[tuple[int, str], Migration] = {
    (1, "spline-curve"): _curve_from_1,
    (1, "joint-fit"): _fit_from_1,
}
