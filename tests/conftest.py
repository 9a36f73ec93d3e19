import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the repository."""
    folder = os.environ.get("FASTMINE_DATA")
    if not folder:
        pytest.skip("set FASTMINE_DATA to the folder of public data sets (see docs/performance.md)")
    return Path(folder)
