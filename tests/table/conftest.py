import pytest

from fcs_hpc.reading import TableOptions, read_table
from fcs_hpc.table import load_dataset


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: read_table(write(content), TableOptions(**options))


@pytest.fixture
def load(write):
    def load(content, paper=False, **options):
        return load_dataset(write(content), TableOptions(**options), drop_gaps=paper)

    return load
