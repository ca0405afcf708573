"""A Cox model of formulas, with the interface of scikit-survival's estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.estimators.messages import warn
from fcs_hpc.estimators.predictors import Predictor
from fcs_hpc.losses.cox import concordance
from fcs_hpc.model.baselines import numeric_times
from fcs_hpc.model.cautions import where_defined
from fcs_hpc.table.events import events_and_times, read_events
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats
from fcs_hpc.wording import Remarks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FormulaSurvival(Predictor):
    """Predict the hazard of an event from censored times. The parameters are FeatureConstructor's.

    `y` is a structured array of two fields: whether the event happened, and the time.
    """

    _own_task = "regression"

    def predict(self, X: Any, *, extrapolate: bool | None = None) -> Floats:
        """Return the logarithm of each row's hazard, relative to the mean training row's."""
        outputs = self._outputs(X, extrapolate)
        return where_defined(self._model.predict, outputs)

    def predict_survival(self, X: Any, times: Any, *, extrapolate: bool | None = None) -> Floats:
        """Return the probability of no event by each of the times, as (rows, times)."""
        hazard, times = self._whole_model().hazard, numeric_times(times, "times")
        assert hazard is not None
        if (times > (last := hazard.times[-1])).any():
            warn(
                f"No training row was followed beyond {last:.10g}, so survival is held from there."
            )
        return hazard.survival(self.predict(X, extrapolate=extrapolate), times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's C. It is NaN if no event comes before another row's time."""
        return concordance(*self._observed(X, y, self._counted(X, sample_weight)))

    def plot(self, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
        """Draw the observed and the predicted survival of three risk groups.

        They are of `X` and `y`, or else of the training rows.
        """
        from fcs_hpc.report.style import add_legend, new_axes, styled
        from fcs_hpc.report.survival_figure import draw_groups

        model = self._whole_model()
        trained = model.predict(self._values)
        response, scores = (self._response, trained) if X is None else self._observed(X, y)
        with styled():
            ax = ax or new_axes()
            add_legend(ax, draw_groups(ax, model, trained, scores, response), loc="lower left")
        return ax

    def _observed(self, X: Any, y: Any, weights: Any = None) -> tuple[Response, Floats]:
        """Return the response and the predictions of the rows that have both."""
        scores, (events, times) = self.predict(X), events_and_times(y)
        if len(times) != len(scores):
            raise InputError(f"y has {len(times):,} rows, and X has {len(scores):,}.")
        known = ~(events.isna() | times.isna() | np.isnan(scores))
        weights = None if weights is None else np.asarray(weights, float)[known]
        event = read_events(events.to_numpy()[known], str(events.name), Remarks())
        return Response(times.to_numpy(float)[known], weights=weights, event=event), scores[known]

    def _takes_times(self, y: Any) -> bool:
        return True
