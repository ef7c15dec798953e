"""Opening a saved model of any kind."""

import os
from typing import Any

from pypoly.components import PolyPCAResults
from pypoly.errors import LoadError
from pypoly.io import container
from pypoly.pursuit.api import PPRResults  # the module that imports every record of `ppr`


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
    model = container.read(path)
    if not isinstance(model, PPRResults | PolyPCAResults):
        raise LoadError(f"{path} does not hold a pypoly model")
    return model
