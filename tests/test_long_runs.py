"""A run that will take hours says so at its start."""

from itertools import count

import pytest

from fcs_hpc import timing
from fcs_hpc.construction import Split, forecast
from fcs_hpc.engine import Engine, Stopped, Watcher, loop
from fcs_hpc.settings import resolve_settings
from fcs_hpc.synergy import SynergySettings, analyse
from tests.construction.common import made_table, run
from tests.support import lockstep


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
    monkeypatch.setattr(loop, "LONG_SECONDS", 1)  # even 10,000 islands are quick on this table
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


def estimates(monkeypatch, done_by):
    """For 1,000 units of work: at each second, the estimate over the time that is truly left."""
    pace, end = timing.Pace(0), next(second for second in count() if done_by(second) >= 1000)
    for second in range(1, end):
        monkeypatch.setattr(timing.Pace, "elapsed", float(second))
        left = pace.steady_seconds_left(done_by(second), 1000)
        yield left and left / (end - second)


@pytest.mark.parametrize(
    "done_by",
    [
        lambda second: 2 * second,
        lambda second: 10 * (second // 5),
        lambda second: max(second / 100, 2 * (second - 60)),
        lambda second: min(100 * second, 300 + second),
    ],
    ids=["even", "in steps", "after a slow start", "after a quick start"],
)
def test_the_time_left_is_right_within_a_factor_of_two_or_absent(done_by, monkeypatch):
    found = [*estimates(monkeypatch, done_by)][:-10]
    # Nothing can tell that a start is slow while it lasts.
    shown = [one for second, one in enumerate(found, 1) if one and done_by(second) > 1]
    assert len(shown) > len(found) / 2 and all(0.5 < one < 2 for one in shown)


@pytest.mark.parametrize(
    ("given", "has_estimates"),
    [({"time_limit": 3600}, False), ({"evaluations": 100_000}, True), ({"preset": "law"}, False)],
    ids=str,
)
def test_only_work_that_is_alike_sets_the_pace(given, has_estimates):
    class Follows(Watcher):
        tells, told = True, False

        def pace_tells_nothing(self):
            self.tells = False

        def progress(self, done, total, status):
            self.told |= self.tells and status.startswith(("terms", "law"))
            self.tells = True

    with lockstep():
        run(made_table(), Engine(watcher=(watcher := Follows())), **given)
    assert watcher.told == has_estimates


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
