import pytest

from tests.construction.common import made_table
from tests.support import fcs_hpc


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    path, dataset = tmp_path_factory.mktemp("parallel") / "table.csv", made_table(rows=400)
    dataset.features.assign(y=dataset.target).to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def long_run(table):
    """The flags of a run that lasts a few seconds, and what it prints when left alone."""
    flags = [table, "--evaluations", 250_000, "--json"]
    return flags, fcs_hpc("run", *flags).stdout
