"""Lines of units below the names are skipped, and their texts are kept."""

import pytest

from fcs_hpc.reading import TableOptions
from fcs_hpc.table import load_dataset

ROWS = "".join(f"{row},,{row * row % 7}.5,{row % 5}.25\n" for row in range(9))
UNITS = {"time": "s", "speed": "m/s", "heat": "Deg C"}


@pytest.mark.parametrize("options", [{}, {"header": 2}])
@pytest.mark.parametrize("second", ["", ",,Avg,Max\n", "Smp,,Avg,Avg\n"])
def test_the_first_line_is_kept(read, load, second, options):
    content = f"Station 7\ntime,,speed,heat\ns,,m/s,Deg C\n{second}{ROWS}"
    frame = read(content, **options)
    assert frame.attrs["units"] == UNITS
    assert frame["time"].tolist() == list(range(9))
    assert load(content, **options).features.attrs["units"] == UNITS


def test_a_table_without_units_has_none(read):
    assert read(f"time,,speed,heat\n{ROWS}").attrs["units"] == {}


def test_a_loggers_file(shared):
    path = shared / "data/user/logger.dat"
    dataset = load_dataset(path, TableOptions(drop=("TIMESTAMP", "RECORD")), drop_gaps=False)
    assert (dataset.target_name, dataset.target[0]) == ("Soil_Avg", 12.95)
    assert len(dataset.target) == len(path.read_text().splitlines()) - 4
    assert dataset.features.iloc[0].tolist() == [17.74, 55.9, 1.78]
    assert dataset.features.attrs["units"]["Sun_Tot"] == "MJ/m^2"
    assert "Skipped lines 3 and 4, which hold units." in dataset.notes
