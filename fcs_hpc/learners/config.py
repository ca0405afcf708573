"""A learner as one run uses it: checked, with its options and its scaling."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.learners.base import Learner, LearnerSetup
from fcs_hpc.learners.estimator import as_learner, check_estimator, takes_weights
from fcs_hpc.learners.kinds import LEARNERS, learner_for
from fcs_hpc.learners.linear import LinearModel
from fcs_hpc.losses import LinearLoss, Loss
from fcs_hpc.losses.links import LinkName
from fcs_hpc.losses.log_loss import LogLoss
from fcs_hpc.losses.squared_error import SquaredError
from fcs_hpc.search.tiers import LIBRARY, Tier
from fcs_hpc.table import Dataset
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Scaling, Target, Task
from fcs_hpc.wording import flag, listed, quoted, worded


@dataclass(frozen=True)
class LearnerConfig:
    given: Any
    """A key of LEARNERS, or a scikit-learn estimator."""
    task: Task
    loss: Loss
    options: Mapping[str, Any]
    scaling: Scaling
    native: bool
    """Whether the search uses the learner's kernel. Final models never do."""
    as_is: bool = False
    """Whether the final model takes its one feature for the prediction, and fits nothing."""
    nonnegative: bool = False
    """Whether the final model predicts 0 in place of anything less."""
    ridge: float = 0.0
    """If it is not 0, it takes the place of a linear model's own."""

    @classmethod
    def of(
        cls,
        given: Any,
        task: Task,
        loss: Loss,
        options: Mapping[str, Any],
        *,
        scaling: Scaling,
        centres: bool = False,
        own_scaling: bool = True,
        kernels: bool = True,
        as_is: bool = False,
        nonnegative: bool = False,
        ridge: float = 0.0,
    ) -> Self:
        """`scaling` is for a learner that asks for none. Without `own_scaling`, one that does gets
        its columns as they are."""
        if isinstance(given, str):
            options = filled_options(_named(given, task), options)
        else:
            check_estimator(given, task, options)
        learner = _declared(given, task)
        if learner.scaling:
            scaling = learner.scaling if own_scaling else "none"
        elif learner.splits and centres:
            scaling = "centred"
        native = kernels and loss.in_kernels and learner.kernel is not None
        return cls(given, task, loss, options, scaling, native, as_is, nonnegative, ridge)

    @property
    def learner(self) -> Learner:
        return _declared(self.given, self.task)

    @property
    def tier(self) -> Tier:
        return self.learner.tier if self.native else LIBRARY

    @property
    def linear_loss(self) -> LinearLoss:
        """The learner's own loss, or else that of the task's plain linear model."""
        if own := self.learner.loss:
            return own(self.options)
        return SquaredError() if self.task == "regression" else LogLoss()

    @property
    def link(self) -> LinkName | None:
        """The final model's link, if it is linear."""
        return "floored" if self.nonnegative else self.learner.link

    @property
    def on_columns(self) -> Self:
        """The same learner, for the table's own columns."""
        return replace(self, as_is=False, nonnegative=False, ridge=0.0)

    def setup(self, columns: int, seed: int, factor: float = 1.0) -> LearnerSetup:
        """`factor` is the target's. Where centring brought it in, options follow it."""
        options = dict(self.options)
        for name, option in self.learner.options.items():
            if option.is_loss and self.scaling == "centred":
                options[name] = min(options[name] * factor * factor, option.most)
        return LearnerSetup(self.task, columns, options, seed % 2**32)

    def estimator(self, columns: int, seed: int, factor: float = 1.0) -> Any:
        """Return a new, unfitted estimator for this many columns."""
        if self.ridge:
            return LinearModel(self.linear_loss, self.ridge)
        return self.learner.model(self.setup(columns, seed, factor))

    def load_library(self) -> None:
        """So that a missing one fails now, and its import is no part of a later timing."""
        self.estimator(1, 0)

    def check_table(self, dataset: Dataset, response: Response) -> None:
        """Refuse a target or weights that this learner cannot take."""
        learner, target = self.learner, dataset.target
        if needed := self.linear_loss.refusal(target):
            at = (
                target.argmin() if self.linear_loss.refusal(target.min()[None]) else target.argmax()
            )
            row = dataset.source_rows[at] + 1
            raise InputError(
                f"The learner {learner.name} needs {needed}, and {quoted(dataset.target_name)} is "
                f"{target[at]:g} in data row {row}. Correct it, or choose another learner."
            )
        has_order = dataset.is_graded or not any(isinstance(one, str) for one in dataset.labels[2:])
        if learner.link == "cumulative" and not has_order:
            order = worded(f"--ordered {dataset.target_name}=LOWEST,...", "an ordered Categorical")
            raise InputError(
                f"The learner {learner.name} needs the order of {listed(dataset.labels)}. Give it "
                f"as {order}, or choose another learner."
            )
        weighs = response.fitting_weights is not None
        if weighs and not (learner.loss or takes_weights(self.estimator(1, 0))):
            raise InputError(f"{learner.name} takes no weights. Leave them out, or change it.")

    def check_parts(self, parts: Collection[str]) -> None:
        """Refuse a part of the response that this learner cannot take, or the lack of its own."""
        learner = self.learner
        for part in set(parts).difference(learner.parts):
            fitting = ", ".join(n for n in LEARNERS if part in learner_for(n, self.task).parts)
            raise InputError(
                f"The learner {learner.name} cannot take {flag(part)}. Choose from {fitting}."
            )
        if learner.needs and learner.needs not in parts:
            raise InputError(f"The learner {learner.name} needs {flag(learner.needs)}. Give that.")

    def scaled_target(self, target: Target) -> Floats:
        """Of values, or of the classes' numbers."""
        shift, factor = self.loss.target_scaling(target, self.scaling)
        return (target.astype(np.float64) - shift) * factor


def _declared(given: Any, task: Task) -> Learner:
    return learner_for(given, task) if isinstance(given, str) else as_learner(given)


def _named(name: str, task: Task) -> Learner:
    if name not in LEARNERS:
        raise InputError(f"Unknown learner {name!r}. {suggest(name, LEARNERS)}")
    if task not in learner_for(name, task).tasks:
        fitting = ", ".join(one.name for one in LEARNERS.values() if task in one.tasks)
        raise InputError(
            f"The learner {name} cannot do {task}. Choose from {fitting}, or set the task."
        )
    return learner_for(name, task)


def filled_options(learner: Learner, given: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: option.default for name, option in learner.options.items()}
    for name, value in given.items():
        if name not in options:
            hint = suggest(str(name), options) if options else "It has none."
            raise InputError(f"The learner {learner.name} has no option {name!r}. {hint}")
        option = learner.options[name]
        number = float(value) if isinstance(value, Real) else float("nan")
        if not option.least <= number <= option.most or (option.whole and number % 1):
            raise InputError(
                f"The option {name} must be a {'whole ' * option.whole}number from "
                f"{option.least:g} to {option.most:,.10g}, not {value!r}."
            )
        options[name] = int(number) if option.whole else number
    return options
