"""Opening a saved model of any kind."""

import os
from importlib import import_module
from typing import Any

from pypoly._core import checks
from pypoly.errors import LoadError
from pypoly.io import container, schema
from pypoly.r import objects

# For each part of the schema, the modules whose import binds all its records.
HOMES = {
    "data": ["pypoly.formula"],
    "pursuit": ["pypoly.pursuit.imported"],
    "joint": ["pypoly.pursuit.results", "pypoly.pursuit.joint.curve"],
    "components": ["pypoly.components.api"],
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by ``save``, or a ``ppr`` fit that R saved with ``saveRDS``.

    Nothing in the file is run. R does not save a fit's data, so what needs them, such as
    ``bootstrap``, comes after ``update(data=...)``.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    PPRResults or PolyPCAResults
        The results as they were saved; they predict the same bits.

    Raises
    ------
    LoadError
        If the file is damaged, is not a model, comes from a newer pypoly, or has a formula of R's
        that pypoly cannot replay.
    """
    with checks.path("path", path).open("rb") as file:
        if file.peek().startswith(objects.MAGIC):
            from pypoly.io.r_fit import read_fit

            content = file.read()
            with objects.reading(path, LoadError):
                return read_fit(content)
        stored = container.read_stored(file)
    for part in schema.parts(stored):
        for home in HOMES[part]:
            import_module(home)
    model = container.build(stored, file.name)
    if not hasattr(model, "save"):
        raise LoadError(f"{path} does not hold a pypoly model")
    return model
