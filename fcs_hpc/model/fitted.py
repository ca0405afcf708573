"""Features together with the numbers that turn them into a prediction."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.text import definition_texts, input_text
from fcs_hpc.knowledge.model_units import ModelUnits
from fcs_hpc.knowledge.units import Units
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.learners.kinds.nb import NaiveBayes
from fcs_hpc.learners.model import LARGEST_INPUT, Model
from fcs_hpc.losses.cox import Hazard
from fcs_hpc.losses.links import Fraction
from fcs_hpc.losses.ordinal import Thresholds
from fcs_hpc.model.baselines import RATIOS, checked_times, ratio_summary, risk_names
from fcs_hpc.model.equation import Equation, equation_latex, equation_text
from fcs_hpc.model.expanding import in_front
from fcs_hpc.model.parameters import Bayes, Estimates, Linear
from fcs_hpc.types import Floats, Target

LARGEST_LOG = 709
"""Beyond it, a prediction by the log link would overflow."""
WITH_EQUATION = tuple(name for name, one in LEARNERS.items() if one.link or name == "nb")


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Its methods take the features' `outputs`: any kept inputs, and then f1, f2, ..."""

    features: FeatureSet
    target_name: str
    classes: tuple[Any, ...]
    """Those of the training rows, sorted. A regression has none."""
    parameters: Linear | Bayes
    limits: Floats
    """No output counts as larger than this, so that no score overflows."""
    units: ModelUnits | None = None
    is_law: bool = False
    """Whether its one formula is the prediction, and so stands in the equation."""
    estimates: Estimates | None = None
    """A law has none, and nor has naive Bayes or the model of an earlier release."""
    expands: bool = False
    """Whether its equation has the terms written out, in place of f1, f2, ..."""
    horizons: tuple[float, ...] = ()
    """The times by which a Cox model gives the risk of an event, as its probabilities."""
    bar: float = 0.0
    """The log-odds above which the second of two classes is predicted."""

    @classmethod
    def of(
        cls, model: Model, features: FeatureSet, target_name: str, outputs: Floats, target: Target
    ) -> Self:
        """Read the numbers off a learner that `has_equation`, fitted on these rows."""
        is_bayes = isinstance(model.estimator, NaiveBayes)
        parameters = Bayes.of(model) if is_bayes else Linear.of(model, outputs, target)
        classes = () if model.config.task == "regression" else tuple(model.classes_.tolist())
        with np.errstate(over="ignore"):
            limits = LARGEST_INPUT / model.scaler.factors + np.abs(model.scaler.shifts)
        limits, is_law = np.nan_to_num(limits), model.config.as_is
        return cls(features, target_name, classes, parameters, limits, is_law=is_law)

    def in_units(self, units: Units | None) -> Self:
        """So that its equation prints them."""
        return replace(
            self, units=ModelUnits.of(units, self.features, self.link) if units else None
        )

    def extrapolating(self, extrapolate: bool) -> Self:
        """Return the model as it predicts new rows. A law always extrapolates."""
        features = replace(self.features, extrapolates=extrapolate or self.is_law)
        return replace(self, features=features)

    def at(self, times: Any) -> Self:
        """Return the model as it gives the risks by one time or by several. None asks for none."""
        return self if times is None else replace(self, horizons=checked_times(times, self.hazard))

    def scores(self, outputs: Floats) -> Floats:
        """(rows, scores), before the link."""
        with np.errstate(all="ignore"):
            return self.parameters.scores(np.clip(outputs, -self.limits, self.limits))

    def predict(self, outputs: Floats) -> Target:
        """With an exposure, a prediction is a rate."""
        if self.classes:
            return np.asarray(self.classes_[(self._class_scores(outputs) - self.bars).argmax(1)])
        score = self.scores(outputs)[:, 0]
        if self.link == "fraction":
            return Fraction().inverse(score)
        if self.link == "log":
            score = np.exp(score.clip(max=LARGEST_LOG))
        return np.nan_to_num(np.maximum(score, 0) if self.link == "floored" else score)

    def predict_proba(self, outputs: Floats) -> Floats:
        """(rows, classes), or (rows, horizons)."""
        if self.hazard:
            return 1 - self.hazard.survival(self.scores(outputs)[:, 0], self.horizons)
        scores = self._class_scores(outputs)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _class_scores(self, outputs: Floats) -> Floats:
        scores = self.scores(outputs)
        if self.thresholds:
            return self.thresholds.class_scores(scores[:, 0])
        return np.pad(scores, [(0, 0), (len(self.classes) - scores.shape[1], 0)])

    @property
    def classes_(self) -> Target:
        return np.array(self.classes)

    @property
    def bars(self) -> Floats:
        """The predicted class is the one whose score is highest above its bar."""
        return np.where(np.arange(len(self.classes)) == 1, self.bar, 0.0)

    @property
    def probability_names(self) -> list[str]:
        return probability_names(self.classes) + risk_names(self.horizons)

    @property
    def hazard(self) -> Hazard | None:
        return getattr(self.parameters, "baseline", None) if self.link == "hazard" else None

    @property
    def thresholds(self) -> Thresholds | None:
        return getattr(self.parameters, "baseline", None) if self.link == "cumulative" else None

    @property
    def link(self) -> str | None:
        """None for naive Bayes."""
        return self.parameters.link if isinstance(self.parameters, Linear) else None

    @property
    def equation(self) -> str:
        """With over two classes, or naive Bayes, it has several lines."""
        return "\n".join(self.equation_lines())

    def equation_lines(self, width: int | None = None) -> list[str]:
        """With a width, a long sum or product goes on in indented lines."""
        return equation_text(self._printed(), width)

    def _printed(self) -> Equation:
        numbers, front = self.parameters, None
        if self.estimates and isinstance(numbers, Linear) and numbers.link == "log":
            front = in_front(float(numbers.levels[0]), self.estimates.steps[0][0])
        own = self.rounded().parameters, self.units, self.is_law, self.expands, front
        return Equation(self.features, self.target_name, self.classes, *own)

    @property
    def is_written_out(self) -> bool:
        """Whether its equation needs no f1, f2, ... beside it."""
        return self.expands or self.is_law

    @property
    def of_features(self) -> Self:
        """The same model with its equation in f1, f2, ..., as code computes it."""
        return replace(self, expands=False)

    def lines(self) -> list[str]:
        """The formulas, the equation, and the levels' tables."""
        formulas = map("{} = {}".format, self.features.names, self.features.texts)
        defined = definition_texts(self.features.formulas)
        return [*formulas, *defined, *self.of_features.equation_lines(), *self.features.level_lines]

    def arrays(self) -> dict[str, Floats]:
        """What a prediction needs, with a score for every class: of two, the first has zeros."""
        numbers = self.parameters
        common = {"limits": self.limits} | ({"bars": self.bars} if self.classes else {})
        if isinstance(numbers, Bayes):
            own = {"means": numbers.means, "deviations": numbers.deviations}
            return {"levels": numbers.levels, **own, **common}
        first = (int(len(self.classes) == 2 and not self.thresholds), 0)
        own = {"slopes": np.pad(numbers.slopes, [first, (0, 0)]), "origins": numbers.origins}
        if self.hazard and self.horizons:
            own |= {"times": np.array(self.horizons), "hazards": self.hazard.at(self.horizons)}
        return {"levels": np.pad(numbers.levels, first), **own, **common}

    def latex(self, width: int | None = None) -> list[tuple[str, str]]:
        """The two sides of each line of the equation, as math-mode source."""
        return equation_latex(self._printed(), width)

    def rounded(self) -> Self:
        """With the numbers that its equation prints."""
        if self.expands and self.estimates and isinstance(self.parameters, Linear):
            return replace(self, parameters=self.parameters.to_steps(self.estimates.steps))
        return replace(self, parameters=self.parameters.rounded())

    def numbers(self) -> dict[str, Any]:
        """Its parameters, by the names and in the shapes that users get."""
        names = ("intercept", "coef") if self.link else ("priors", "means", "variances")
        return {name: getattr(self.parameters, name) for name in names}

    def ratio_kind(self, learner: object) -> str | None:
        """What exp(coefficient) is a ratio of. `learner` is the one that the user asked for."""
        is_amount = self.link == "log" and learner != "poisson"
        if not self.link or (is_amount and not self.features.encoding.layout.per):
            return None
        return RATIOS.get(self.link) if len(self.parameters.levels) == 1 else None

    def ratio_summary(self, learner: object) -> dict[str, Any]:
        """Its ratios and any baseline, as JSON values."""
        if not (isinstance(self.parameters, Linear) and (kind := self.ratio_kind(learner))):
            return {}
        terms = [*map(input_text, self.features.kept), *self.features.texts]
        return ratio_summary(self.parameters, self.estimates, terms, kind)

    def summary(self, learner: object = None) -> dict[str, Any]:
        """Its part of `--json`."""
        summary = no_summary() | {"equation": self.equation} | self.ratio_summary(learner)
        summary |= {name: np.asarray(value).tolist() for name, value in self.numbers().items()}
        if self.estimates:
            summary["constants"] = [*map(asdict, self.estimates.constants)]
        return summary | ({"classes": list(self.classes)} if self.classes else {})


def probability_names(classes: Iterable[Any]) -> list[str]:
    return [f"probability_{label}" for label in classes]


def no_summary() -> dict[str, Any]:
    return dict.fromkeys(("intercept", "coef", "equation", "constants"))


def has_equation(config: LearnerConfig) -> bool:
    return isinstance(config.given, str) and config.given in WITH_EQUATION


def no_equation(config: LearnerConfig, instead: str) -> InputError:
    fitting = ", ".join(name for name in WITH_EQUATION if config.task in LEARNERS[name].tasks)
    return InputError(
        f"The learner {config.learner.name} has no equation. {instead}, or construct the features "
        f"for one of {fitting}."
    )
