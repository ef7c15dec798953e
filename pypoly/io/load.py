"""Opening a saved model of any kind."""

import os
from importlib import import_module
from typing import Any

from pypoly._core import checks
from pypoly.errors import LoadError
from pypoly.io import container, schema

# For each part of the schema, a module whose import binds all its records.
HOMES = {
    "data": "pypoly.formula",
    "pursuit": "pypoly.pursuit.api",
    "joint": "pypoly.pursuit.api",
    "components": "pypoly.components.api",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by ``save``.

    The file holds JSON and arrays only, so opening it runs no code from it.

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
        If the file is damaged, is not a model, or comes from a newer pypoly.
    """
    with checks.path("path", path).open("rb") as file:
        stored = container.read_stored(file)
    for part in schema.parts(stored):
        import_module(HOMES[part])
    model = container.build(stored, file.name)
    if not hasattr(model, "save"):
        raise LoadError(f"{path} does not hold a pypoly model")
    return model
