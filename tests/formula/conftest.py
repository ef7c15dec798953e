import pytest

from reference_outputs.exchange import dataset


@pytest.fixture
def mixed():
    """24 rows with every type of column; m is missing in rows 2 and 10, and h in row 6."""
    return dataset("mixed")
