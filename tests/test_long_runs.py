"""A run that will take hours says so at its start."""

import pytest

from fcs_hpc import timing
from fcs_hpc.construction import Split, forecast
from fcs_hpc.engine import Engine, Stopped, Watcher, loop
from fcs_hpc.settings import resolve_settings
from fcs_hpc.synergy import SynergySettings, analyse
from tests.construction.common import made_table, run


class StopsWhenWarned(Watcher):
    def __init__(self):
        self.warnings = []

    def warn(self, text):
        self.warnings.append(text)

    def stop_signal(self):
        return 15 * bool(self.warnings)


@pytest.mark.parametrize(
    "start",
    [
        lambda engine: run(made_table(), engine, preset="paper", evaluations=10**14),
        lambda engine: run(made_table(), engine, evaluations=10**14),
        lambda engine: analyse(made_table(), SynergySettings(generations=10**9), engine),
    ],
)
def test_an_endless_search_is_announced(start, monkeypatch):
    monkeypatch.setattr(loop, "SETTLING_SECONDS", 0.2)
    monkeypatch.setattr(loop, "LONG_SECONDS", 60)  # even 10,000 islands are quick on this table
    with pytest.raises(Stopped):
        start(Engine(watcher=(watcher := StopsWhenWarned())))
    assert "At its present pace" in watcher.warnings[0]


def test_an_estimate_that_grows_is_announced_again(monkeypatch):
    monkeypatch.setattr(timing.Pace, "elapsed", 1000.0)
    engine = Engine(watcher=(watcher := StopsWhenWarned()))
    for hours in (3, 4, 2, 10, 11):
        engine._report(timing.Pace(0), 1000, 1000 + 3600 * hours, "")
    assert [text.split("take ")[1][:8] for text in watcher.warnings] == ["3 hours ", "10 hours"]


def test_the_time_left_leaves_out_earlier_work_and_has_a_floor_before_any_is_done(monkeypatch):
    monkeypatch.setattr(timing.Pace, "elapsed", 10.0)
    assert timing.Pace(100).seconds_left(120, 200) == 40
    assert timing.Pace(0).seconds_left(0, 20_000) is None
    assert timing.duration(timing.Pace(0).seconds_left(0, 20_000, under_way=2)) == "28 hours"


@pytest.mark.parametrize("power", [1, 1.3, 2])
def test_a_trend_is_continued_from_a_few_seconds_of_timing(power):
    spent = []

    def seconds_on(rows):
        spent.append(1e-7 * rows**power)
        return spent[-1]

    assert timing.extrapolated(seconds_on, 200, 10**7) == pytest.approx(1e-7 * 10 ** (7 * power))
    assert sum(spent) < 3


@pytest.mark.parametrize(("learner", "warned"), [("svm", True), ("ols", False)])
def test_slow_final_fits_are_announced(learner, warned, monkeypatch):
    monkeypatch.setattr(forecast, "LONG_SECONDS", 0)
    monkeypatch.setattr(forecast, "MANY_ROWS", 0)
    monkeypatch.setattr(watcher := StopsWhenWarned(), "stop_signal", lambda: 0)
    split = Split.of(made_table(), resolve_settings("regression", learner=learner))
    forecast.warn_of_slow_fits(split, Engine(watcher=watcher), fits=2, baseline=True)
    assert ["all 72 training rows" in text for text in watcher.warnings] == [True] * warned
