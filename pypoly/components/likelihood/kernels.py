"""The compiled loop over rows: find the modes of exp(polynomial), and integrate around them.

A row's polynomial is its log posterior, given as coefficients of the basis's S monomials.
"""

import functools
from typing import NamedTuple

import numpy as np

from pypoly._core.jit import kernel, subkernel
from pypoly._core.lanes import WIDTH, load, store
from pypoly._core.types import Bools, Floats, Ints
from pypoly.components.least_squares.kernels import invert_root

_MOST_MODES = 4
_NEGLIGIBLE = 10.0  # a fall in log density
_RESOLVED = 2.5  # curvature times squared mesh, up to which the lattice errs by under 0.1%
_TRIES, _DESPERATE_TRIES = 6, 24
_STRETCH = 32
_NEWTON_STEPS, _HALVINGS = 50, 12
_TRUSTED = 0.02  # a Newton step's squared length, in standard deviations
_LEAST_CURVATURE = 0.5  # the prior's is 1; a flatter mode is about to split in two
_helper = functools.partial(subkernel, _nrt=False)  # allocates nothing: no reference counts
_part = functools.partial(_helper, forceinline=True)  # spares passing the tuples of arrays


class Rule(NamedTuple):
    """The nodes and tables for one basis."""

    lattice: Floats  # G × p, shared by all rows
    neighbours: Ints  # G × 2p: the next node each way, or the node itself at the edge
    mesh: float
    reach: float  # the squared radius within which a mode's mass lies on the lattice
    nodes: Floats  # p × K: a cubature rule for N(0, I), padded to whole lanes
    weights: Floats  # K
    parents: Ints  # S × 2: each monomial is an earlier one times a component
    derivatives: Ints  # rows of (slot, coefficient, monomial, factor): the terms of each slot


class _Climb(NamedTuple):
    """One row's modes. The place after the last of them is where the next is sought."""

    points: Floats  # modes × p
    roots: Floats  # modes × p × p: L⁻¹, where LL′ is minus the Hessian
    factors: Floats  # modes × p × p: L
    heights: Floats
    monomials: Floats  # S
    taylor: Floats  # slots: the value, the p slopes, and the p × p second derivatives
    derived: Floats  # S × slots: the coefficients of each of those
    hessian: Floats  # p × p
    step: Floats  # p
    trial: Floats  # p


@kernel
def integrate(
    coefs: Floats,
    heights: Floats,
    tops: Ints,
    bars: Floats,
    rule: Rule,
    log_mass: Floats,
    moments: Floats,
    wide: Bools,
) -> None:
    """Set each row's `log_mass` and `moments`, or mark it as `wide` enough for the lattice.

    `heights` holds the polynomials on the lattice and `tops` their highest nodes. A row whose best
    mode is below its bar is searched harder.
    """
    p, size, room, table = len(rule.nodes), coefs.shape[1], _MOST_MODES + 1, rule.derivatives
    slots = (p + p * p + WIDTH) // WIDTH * WIDTH
    climb = _Climb(
        np.empty((room, p)), np.empty((room, p, p)), np.empty((room, p, p)), np.empty(room),
        np.empty(size), np.empty(slots), np.zeros((size, slots)), np.empty((p, p)), np.empty(p),
        np.empty(p),
    )  # fmt: skip
    origins, lanes = np.empty(len(rule.lattice), np.int64), np.zeros((2 * size + 2, WIDTH))
    for i in range(len(coefs)):
        for k in range(len(table)):
            climb.derived[table[k, 2], table[k, 0]] = table[k, 3] * coefs[i, table[k, 1]]
        found, wide[i] = _find_modes(climb, heights[i], tops[i], bars[i], rule, origins)
        if not wide[i]:
            log_mass[i] = _sum_modes(climb, found, coefs[i], rule, lanes, moments[i])


@_helper
def _find_modes(
    climb: _Climb, heights: Floats, top: int, bar: float, rule: Rule, origins: Ints
) -> tuple[int, bool]:
    """Climb from the lattice's promising peaks. Return the modes' number, and if all are wide."""
    found, best, wide, fall, waiting, origin = 0, -np.inf, True, 0.0, 0, top
    for attempt in range(_DESPERATE_TRIES):
        for a in range(len(climb.step)):
            climb.points[found, a] = rule.lattice[origin, a]
        if _ascend(climb, found, rule) and climb.heights[found] > best - _NEGLIGIBLE:
            sharpest = radius = 0.0
            for a in range(len(climb.step)):
                sharpest = max(sharpest, climb.hessian[a, a] * rule.mesh * rule.mesh)
                radius += climb.points[found, a] * climb.points[found, a]
            wide &= sharpest <= _RESOLVED and radius <= rule.reach
            fall = max(fall, sharpest * len(climb.step) / 4)  # from a mode to its nearest node
            best = max(best, climb.heights[found])
            found = _keep(climb, found)
        desperate = best < bar and not wide
        least = best - _NEGLIGIBLE - fall * (1 + desperate)
        if attempt == 0:
            waiting = _list_origins(heights, top, least, desperate, rule.neighbours, origins)
        if waiting == 0 or (attempt + 1 >= _TRIES and not desperate):
            break
        highest = 0
        for k in range(waiting):
            if heights[origins[k]] > heights[origins[highest]]:
                highest = k
        waiting -= 1
        origin, origins[highest] = origins[highest], origins[waiting]
        if heights[origin] < least:
            break
    return found, wide


@_helper
def _list_origins(
    heights: Floats, top: int, least: float, slopes_too: bool, neighbours: Ints, origins: Ints
) -> int:
    count = 0
    for first in range(0, len(heights), _STRETCH):
        stretch, above = heights[first : first + _STRETCH], 0
        for k in range(len(stretch)):  # this loop has no branch, and rules out most stretches
            above += stretch[k] > least
        for node in range(first, first + len(stretch) * (above > 0)):
            if heights[node] > least and node != top:
                peak = True
                for k in range(neighbours.shape[1]):
                    peak &= heights[node] >= heights[neighbours[node, k]]
                origins[count] = node
                count += peak or slopes_too
    return count


@_helper
def _keep(climb: _Climb, found: int) -> int:
    """Count the new mode in. When there is no room, the lowest gives way."""
    if found < _MOST_MODES:
        return found + 1
    lowest = found
    for k in range(found):
        if climb.heights[k] < climb.heights[lowest]:
            lowest = k
    climb.heights[lowest] = climb.heights[found]
    for a in range(len(climb.step)):
        climb.points[lowest, a] = climb.points[found, a]
        for b in range(a + 1):
            climb.roots[lowest, a, b] = climb.roots[found, a, b]
            climb.factors[lowest, a, b] = climb.factors[found, a, b]
    return found


@_helper
def _ascend(climb: _Climb, k: int, rule: Rule) -> bool:
    """Newton's method on point `k`. False if it runs into an earlier mode."""
    point, root, step, trial = climb.points[k], climb.roots[k], climb.step, climb.trial
    p, taylor = len(step), climb.taylor
    for a in range(p):
        trial[a] = point[a]
    height, gain, length, halvings = -np.inf, np.inf, 1.0, 0
    for _ in range(_NEWTON_STEPS):
        _expand(climb, rule.parents)
        if taylor[0] > height:
            height, halvings = taylor[0], 0
            for a in range(p):
                point[a], step[a] = trial[a], 0.0
            for other in range(k):
                if _distance(climb, other, point) < 1.0:
                    return False
            _factorise(climb, k)
            gain = size = 0.0
            for a in range(p):
                whitened = 0.0
                for b in range(a + 1):
                    whitened += root[a, b] * taylor[1 + b]
                for b in range(a + 1):
                    step[b] += root[a, b] * whitened
                gain += whitened * whitened
            for a in range(p):
                size = max(size, abs(step[a]) / (1.0 + abs(point[a])))
            length = min(1.0, 0.5 / size)
        else:
            length, halvings = length / 3.0, halvings + 1
        if halvings == _HALVINGS:
            break
        for a in range(p):
            trial[a] = point[a] + length * step[a]
        if gain < _TRUSTED:  # nodes need not be centred any better than this last step does it
            for a in range(p):
                point[a] = trial[a]
            height += gain / 2
            break
    climb.heights[k] = height
    return True


@_part
def _expand(climb: _Climb, parents: Ints) -> None:
    """Set the Taylor coefficients at the trial point; second derivatives in the lower triangle."""
    monomials, slots = climb.monomials, len(climb.taylor)
    monomials[0] = 1.0
    for s in range(1, len(monomials)):
        monomials[s] = monomials[parents[s, 0]] * climb.trial[parents[s, 1]]
    for first in range(0, slots, WIDTH):
        total = load(climb.derived, first)
        for s in range(1, len(monomials)):
            total += load(climb.derived, s * slots + first) * monomials[s]
        store(climb.taylor, first, total)


@_part
def _factorise(climb: _Climb, k: int) -> None:
    """Set minus the Hessian and its factors, with a ridge where it is too flat."""
    hessian, root, p = climb.hessian, climb.roots[k], len(climb.step)
    for a in range(p):
        for b in range(a + 1):
            hessian[a, b] = -climb.taylor[1 + p + a * p + b]
    ridge = _LEAST_CURVATURE
    for _ in range(100):
        variance = 0.0 if invert_root(hessian, root) else np.inf
        for a in range(p):
            for b in range(a + 1):
                variance += root[a, b] * root[a, b]
        if variance * _LEAST_CURVATURE < p:
            break
        for a in range(p):
            hessian[a, a] += ridge
        ridge *= 2.0
    for a in range(p):
        for b in range(a + 1):
            entry = 0.0
            for c in range(b + 1):
                entry += hessian[a, c] * root[b, c]
            climb.factors[k, a, b] = entry


@_part
def _distance(climb: _Climb, k: int, point: Floats) -> float:
    """The squared distance from mode `k`, in its standard deviations."""
    total = 0.0
    for b in range(len(point)):
        along = 0.0
        for a in range(b, len(point)):
            along += climb.factors[k, a, b] * (point[a] - climb.points[k, a])
        total += along * along
    return total


@_helper
def _sum_modes(
    climb: _Climb, found: int, coef: Floats, rule: Rule, lanes: Floats, moments: Floats
) -> float:
    """Apply the cubature rule at each mode. Where modes overlap, they share a node's mass.

    For a few nodes at a time, `lanes` has rows for the S monomials, the nodes' masses, half their
    squared standard distances, and the S running sums, which it leaves at 0.
    """
    size, p, best = len(coef), len(climb.trial), -np.inf
    for k in range(found):
        best = max(best, climb.heights[k])
    for k in range(found):
        volume = 1.0
        for a in range(p):
            volume *= climb.roots[k, a, a]
        for first in range(0, len(rule.weights) * (climb.heights[k] >= best - _NEGLIGIBLE), WIDTH):
            _lay_nodes(climb, k, first, coef, rule, lanes)
            for node in range(min(WIDTH, len(rule.weights) - first)):
                out, shared = lanes[size + 1, node], 1.0
                for other in range(found):
                    if other != k:
                        for a in range(p):
                            climb.trial[a] = lanes[1 + a, node]
                        rise = climb.heights[other] - climb.heights[k] + out
                        shared += np.exp(rise - _distance(climb, other, climb.trial) / 2)
                # The bounds bind only for rows so far out that their heights are rounding error.
                density = np.exp(max(min(lanes[size, node] - best, _NEGLIGIBLE), -300.0) + out)
                lanes[size, node] = rule.weights[first + node] * volume * density / shared
            for node in range(len(rule.weights) - first, WIDTH):
                lanes[size, node] = 0.0
            for s in range(size):
                at, part = (
                    (size + 2 + s) * WIDTH,
                    load(lanes, s * WIDTH) * load(lanes, size * WIDTH),
                )
                store(lanes, at, load(lanes, at) + part)
    for s in range(size):
        moment = 0.0
        for node in range(WIDTH):
            moment, lanes[size + 2 + s, node] = moment + lanes[size + 2 + s, node], 0.0
        moments[s] = moment
    total = moments[0]
    for s in range(size):
        moments[s] *= 1 / total
    return best + np.log(total)


@_part
def _lay_nodes(climb: _Climb, k: int, first: int, coef: Floats, rule: Rule, lanes: Floats) -> None:
    """Set the monomials, the polynomial and the distances of some nodes around mode `k`."""
    (p, count), size = rule.nodes.shape, len(coef)
    out = zero = load(rule.nodes, first) * 0.0
    for a in range(p):
        x = zero + climb.points[k, a]
        for b in range(a, p):
            x += load(rule.nodes, b * count + first) * climb.roots[k, b, a]
        store(lanes, (1 + a) * WIDTH, x)
        out += load(rule.nodes, a * count + first) * load(rule.nodes, a * count + first)
    store(lanes, 0, zero + 1.0)
    height = zero + coef[0]
    for s in range(1, size):
        parent, a = rule.parents[s, 0], rule.parents[s, 1]
        monomial = load(lanes, parent * WIDTH) * load(lanes, (1 + a) * WIDTH)
        store(lanes, s * WIDTH, monomial)
        height += monomial * coef[s]
    store(lanes, size * WIDTH, height)
    store(lanes, (size + 1) * WIDTH, out * 0.5)
