"""Units and directions as people write them."""

import numpy as np
import pandas as pd
import pint
import pytest

from fcs_hpc.errors import InputError
from fcs_hpc.knowledge.given import checked_monotone, checked_units
from fcs_hpc.knowledge.unit_text import read_unit, unit_in_name
from fcs_hpc.knowledge.units import Units, unit_text
from fcs_hpc.reading import TableOptions
from fcs_hpc.table import Input, dataset_from_arrays, load_dataset
from fcs_hpc.wording import Remarks


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *((text, text) for text in ("kg", "m/s^2", "J/(kg*K)", "1/s", "m**(1/2)", "mmH2O", "%")),
        *{"kg/m3": "kg/m**3", "m s-1": "m/s", "Deg C": "degC", "m²": "m**2", "-": ""}.items(),
        *{"Nm": "N*m", "J/Nm": "J/(N*m)", "Nm2": "N*m**2", "Nm-2": "N/m**2", "pH": ""}.items(),
        *{"ms-1": "m/s", "ms⁻²": "m/s**2", "1/ms": "1/millisecond", "cm-1": "1/cm"}.items(),
        *{"pct": "percent", "W/mK": "W/(m*K)", "Jkg-1K-1": "J/(kg*K)", "Pa.s": "Pa*s"}.items(),
        *{"W/m2K": "W/(m**2*K)", "mm-1": "1/mm", "° C": "degC", "mb": "mbar"}.items(),
        *{"%RH": "%", "RH": "%", "Pct": "%", "pcs": "count", "cfm": "ft**3/min"}.items(),
        *{"kgha-1": "kg/ha", "mmd-1": "mm/day", "mmin-1": "m/min", "rads-1": "rad/s"}.items(),
        *{"amps": "A", "kmph": "km/hour", "mol%": "%", "m a.s.l.": "m", "kN-m": "kN*m"}.items(),
    ],
)
def test_a_unit_prints_as_one_that_pint_reads_alike(text, meant):
    assert pint.Unit(unit_text(read_unit(text)[0])) == pint.Unit(meant)


@pytest.mark.parametrize(
    "text", ["furlongs_of_joy", "m**9**9**9", "((9^99)^99)^99", "m^1e400", "((", "2 m", "m" * 999]
)
def test_anything_else_is_refused_at_once(text):
    with pytest.raises(InputError, match="for 'a': Pint cannot read"):
        checked_units({"a": text})


def test_every_way_to_write_a_setting_has_one_form():
    form = ("header", "a=kg", "strength (MPa, dry)=MPa")
    assert checked_units("strength (MPa, dry) = MPa, header,a=kg") == form == checked_units(form)
    assert checked_units({"a": "kg"}) == checked_units(["a=kg", "a=kg"]) == ("a=kg",)
    assert checked_monotone({"b": -1.0, "a": 1, "c": 0}) == checked_monotone("a=+,b=-")


@pytest.mark.parametrize(
    ("check", "value", "message"),
    [
        (checked_units, "a=kg,a=m", "gives 'a' both 'kg' and 'm'"),
        (checked_units, "kg", "is written like"),
        (checked_monotone, ["a=+", "a=-1"], "gives 'a' both"),
        (checked_monotone, "a=up", "is written like"),
        (checked_monotone, "header", "is written like"),
        (checked_monotone, [1, -1], "is written like"),
    ],
)
def test_a_malformed_or_contradictory_setting(check, value, message):
    with pytest.raises(InputError, match=message):
        check(value)


def test_units_in_names():
    names = ["m (kg)", "v [m/s]", "c (J/(kg K))", "s (1)(MPa, megapascals) ", "bill_mm", "part_a"]
    assert [*map(unit_in_name, names)] == ["kg", "m/s", "J/(kg K)", "MPa", "mm", None]


def test_a_line_of_units_gives_way_to_one_that_is_named(tmp_path):
    rows = "".join(f"{k}.5,{k * k}.1,{k % 3}.2,{k}.25\n" for k in range(30))
    (path := tmp_path / "t.csv").write_text(f"a,b,c,y\nkm,kg,s,m/s\n{rows}")
    dataset = load_dataset(path, TableOptions(), drop_gaps=False)
    units = Units.of(("header", "b=h"), dataset, Remarks())
    assert units.columns == {"a": {"km": 1}, "b": {"h": 1}, "c": {"s": 1}}
    assert units.dimensions([*map(Input, "abc")]).tolist() == [[1, 0], [0, 1], [0, 1]]
    assert units.target_dimension.tolist() == [1, -1]


def test_what_a_header_leaves_open_is_said():
    names = ["cement (kg in a mix)", "air [degC]", "count"]
    X = pd.DataFrame(np.random.default_rng(0).random((20, 3)), columns=names)
    dataset = dataset_from_arrays(X, X.sum(axis=1), task="regression", drop_gaps=False)
    units = Units.of(("header",), dataset, remarks := Remarks())
    assert units.target is None and "pure numbers: 'count'" in remarks.notes[1]
    assert "'kg in a mix'" in remarks.warnings[0] and "'air [degC]'" in remarks.warnings[1]
    with pytest.raises(InputError, match=r"no column 'cout'\. Did you mean 'count'"):
        Units.of(("cout=s",), dataset, remarks)


def test_a_name_settles_an_ambiguous_unit_or_else_the_user_is_asked():
    names = ["air temp (C)", "charge (C)", "load (Nm)", "reading (F)"]
    X = pd.DataFrame(np.random.default_rng(0).random((20, 4)), columns=names)
    dataset = dataset_from_arrays(X, X.sum(axis=1), task="regression", drop_gaps=False)
    with pytest.raises(InputError, match=r"degF or farad.*header,reading \(F\)=degF"):
        Units.of(("header",), dataset, Remarks())
    Units.of(checked_units("header,reading (F)=degF"), dataset, remarks := Remarks())
    for name in ("degree_Celsius", "coulomb", "newton*meter", "degree_Fahrenheit"):
        assert f" in {name}" in remarks.notes[0]
