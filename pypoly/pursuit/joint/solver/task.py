"""A whole search, from a few thousand rows up to all of them."""

from dataclasses import dataclass, replace

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.solver.additive import plainest
from pypoly.pursuit.joint.solver.evidence import Judged
from pypoly.pursuit.joint.solver.fixed import Given, base_model
from pypoly.pursuit.joint.solver.newton import refine
from pypoly.pursuit.joint.solver.problem import Problem
from pypoly.pursuit.joint.solver.revise import enriched
from pypoly.pursuit.joint.solver.search import Brief, TermSearch

SKETCH_ROWS = 5000  # a first search sees at most so many rows
_SEARCH_ROWS = 32_000  # and a second at most so many


@dataclass(frozen=True)
class Task:
    """The model that is asked for."""

    family: Family
    given: list[Given]
    axes: Floats  # the loadings of a given straight term
    brief: Brief

    def within(self, z: Floats) -> "Task":
        """The task without the columns that are constant in some rows."""
        varies = np.ptp(z, axis=1) > 0

        def kept(columns: Ints) -> Ints:
            return columns[varies[columns]]

        brief = self.brief
        return replace(
            self,
            given=[term._replace(columns=kept(term.columns)) for term in self.given],
            brief=replace(
                brief, columns=kept(brief.columns), ridge_columns=kept(brief.ridge_columns)
            ),
        )

    def solve(self, problem: Problem, rng: np.random.Generator) -> tuple[Judged, list[Judged]]:
        """The chosen model, fitted to all the rows, and all those that it was chosen from."""
        plain = not len(self.brief.columns) and all(term.kind == "linear" for term in self.given)
        some = problem if plain else problem.covering(SKETCH_ROWS)
        search = TermSearch(self.brief, rng)
        found = search.run(base_model(some, self.family, self.given, self.axes, rng))
        chosen = search.choose(found)
        if some is not problem:
            some, sketch = problem.covering(_SEARCH_ROWS), chosen.model
            found = search.run(
                enriched(Judged(refine(some, sketch.pieces, sketch.family))).model, True
            )
            chosen = search.choose(found)
        own = self.brief.curves and np.array_equal(self.brief.columns, self.brief.ridge_columns)
        model = plainest(chosen) if own and self.brief.wanted is None else chosen.model
        pieces, family = model.pieces, model.family
        if some is not problem:  # it is so near that one step arrives
            return Judged(refine(problem, pieces, family, steps=1, held=1)), found
        final = Judged(refine(problem, pieces, family, tolerance=1e-8 if plain else 0.03))
        return final, [final if one is chosen else one for one in found]
