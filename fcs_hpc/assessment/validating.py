"""A stored model's scores on another table: its external validation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fcs_hpc.assessment.calibration import Calibration
from fcs_hpc.assessment.cutoffs import RATES, Cut, Outcome
from fcs_hpc.assessment.exhibits import INTERVAL, Exhibit
from fcs_hpc.assessment.intervals import Blocks, Estimate
from fcs_hpc.assessment.measuring import FEW_BLOCKS
from fcs_hpc.assessment.predictions import Predictions
from fcs_hpc.assessment.shifts import shifts
from fcs_hpc.assessment.verdicts import interval_text, number_text
from fcs_hpc.store.metrics import NAMES, Interval
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.store.typed_json import plain
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import counted

LOSSES = ("rmse", "mae", "log_loss", "brier")
CALIBRATION = {
    "calibration_slope": "calibration slope",
    "predicted": "predicted",
    "observed": "observed",
}


@dataclass(frozen=True)
class Scored:
    rows: int
    measures: dict[str, float]
    intervals: dict[str, Interval]

    def summary(self) -> dict[str, Any]:
        return {"rows": self.rows, **self.measures, "intervals": self.intervals}


class Validation:
    def __init__(
        self,
        result: RunResult,
        model: Any,
        inputs: Floats,
        outputs: Floats,
        response: Response,
        *,
        groups: Integers | None,
        subgroups: Mapping[str, Integers],
        at: float | None,
    ) -> None:
        """`inputs` are those that the model uses. The intervals keep each of `groups` whole."""
        self.result, self.model, self._groups = result, model, groups
        self.predictions = Predictions(model, outputs, response, result.loss)
        outcome, has_numbers = Outcome.of(result), hasattr(model, "predict_proba")
        self.risks = outcome.risks(model, outputs, response) if outcome else None
        self.calibration = None
        if has_numbers or not response.labels:
            self.calibration = Calibration(result, model, outputs, response, at)
        self.bins = self.calibration.bins() if self.calibration else []
        self.whole, self.moved = self._scored(np.arange(len(response))), shifts(result, inputs)
        self.subgroups = {name: self._scored(rows) for name, rows in subgroups.items()}

    def _measures(self, rows: Integers) -> dict[str, float]:
        found = self.predictions.measures(rows) | dict.fromkeys(CALIBRATION, math.nan)
        if self.calibration:
            found |= self.calibration.means(rows)
            found["calibration_slope"] = self.calibration.slope(rows)
        if self.risks and isinstance(self.model, Cut):
            found |= self.risks.rates(self.model.cutoff, rows)
        return found

    def _scored(self, rows: Integers) -> Scored:
        units = np.unique(rows if self._groups is None else self._groups[rows], return_inverse=True)
        found, blocks = self._measures(rows), Blocks.of_units(units[1], FEW_BLOCKS)
        estimates = blocks.jackknife(lambda some: [*self._measures(rows[some]).values()])
        size = self.predictions.response.take(rows).effective_rows
        events, flagged = found["observed"] if self.risks else 0.5, found.get("flagged", 0.5)
        # A share rests on only a part of the rows.
        parts = dict.fromkeys(["accuracy", "coverage", "flagged"], 1.0)
        parts |= {"observed": 1} if self.predictions.response.labels else {}
        parts["auc"] = 3 * events * (1 - events)  # at the most of Newcombe's variance
        parts |= {"sensitivity": events, "specificity": 1 - events}
        parts |= {"ppv": flagged, "npv": 1 - flagged}

        def interval(key: str, one: Estimate) -> Interval:
            if key in parts and math.isfinite(one.value):
                return one.score_interval("share", max(size * parts[key], 1))
            low, high = one.score_interval({"score": metric, "d2": "R2"}.get(key, key), size)
            return max(low, 0.0) if key in LOSSES else low, high

        metric = self.result.metric.replace("D2", "R2")
        return Scored(
            len(rows), found, dict(zip(found, map(interval, found, estimates), strict=True))
        )

    def summary(self) -> Any:
        """Return what `--json` prints."""
        found = {"metric": self.result.metric, **self.whole.summary()}
        found |= {"calibration": self.bins, "moved": self.moved}
        if risks := self.risks:
            cutoffs = [{"cutoff": one, **risks.rates(one)} for one in risks.outcome.cutoffs]
            found |= {"outcome": risks.outcome.label, "cutoffs": cutoffs}
        by = {name: one.summary() for name, one in self.subgroups.items()}
        return plain(found | ({"by": by} if by else {}))

    def exhibits(self) -> list[Exhibit]:
        """Return the tables that the terminal and the page share."""
        result, whole = self.result, self.whole
        names = {"score": result.metric} | NAMES | CALIBRATION | RATES
        shown = [key for key in names if not math.isnan(whole.measures.get(key, math.nan))]
        form = ".3f" if result.labels or result.loss.predicts else ".4g"

        def cells(one: Scored, key: str) -> list[str]:
            return [number_text(one.measures[key], form), interval_text(one.intervals[key], form)]

        tested, is_cut = (result.metrics and result.metrics.test) or {}, "flagged" in shown
        tested = {
            k: one for k, one in tested.items() if not (is_cut and k in ("score", "accuracy"))
        }
        rows = [
            [names[key], *cells(whole, key), number_text(tested.get(key, math.nan), form)]
            for key in shown
        ]
        caption = f"Scores on {counted(whole.rows, 'row')}."
        caption += f" {self.model}" if is_cut else ""
        header = ["", "these rows", INTERVAL] + ["the run's test rows"] * bool(tested)
        found = [Exhibit(caption, header, [row[: len(header)] for row in rows])]
        if self.subgroups:
            main = "auc" if "auc" in shown else "score"
            means = [key for key in (*CALIBRATION, "sensitivity", "specificity") if key in shown]
            rows = [
                [name, f"{one.rows:,}", *cells(one, main), *(cells(one, k)[0] for k in means)]
                for name, one in self.subgroups.items()
            ]
            header = ["", "rows", names[main], INTERVAL, *map(names.__getitem__, means)]
            found.append(Exhibit("By subgroup.", header, rows))
        if self.calibration:
            caption = (
                f"Calibration of the {self.calibration.subject}, from the lowest predictions up. "
                "A slope below 1 means that they are too extreme."
            )
            rows = [
                [f"{count:,}", *(number_text(one, form) for one in means)]
                for count, *means in map(dict.values, self.bins)
            ]
            found.append(Exhibit(caption, ["rows", "predicted", "observed"], rows, 0))
        found += [self.risks.exhibit()] if self.risks else []
        rows = [
            [one.input, f"{one.training_mean:.4g}", f"{one.mean:.4g}", f"{one.distance:.2f}"]
            for one in self.moved
        ]
        caption = "These columns have moved." if rows else "None of the model's columns has moved."
        return [*found, Exhibit(caption, ["", "mean in training", "mean here", "distance"], rows)]
