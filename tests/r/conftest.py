import pytest

from reference_outputs.exchange import reference
from reference_outputs.r_files import written


@pytest.fixture
def from_r(tmp_path):
    """The path of a file that R saved, by its name in parts/r_files.R."""
    return lambda name: written(reference("r_files")["files"][name], tmp_path)
