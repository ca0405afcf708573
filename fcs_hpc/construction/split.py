"""A dataset made ready for a run. This is the only place that tells training from test rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fcs_hpc.formula.domain import widened_ranges
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model
from fcs_hpc.reading.frames import take_apart
from fcs_hpc.settings import Settings
from fcs_hpc.table import Dataset, Encoding, make_folds, split_rows
from fcs_hpc.table.meanings import Meanings
from fcs_hpc.table.response import HasResponse, Response
from fcs_hpc.types import Floats, Folds, Integers


@dataclass(frozen=True)
class Training(HasResponse):
    """All that a search may see."""

    inputs: Floats
    response: Response
    folds: Folds
    rows: Integers
    """Their positions in the dataset."""
    ranges: Floats | None = None
    """For a Domain, if the preset has one. They are of all training rows, also in a sample."""


@dataclass(frozen=True)
class Split(HasResponse):
    dataset: Dataset
    settings: Settings
    config: LearnerConfig
    train_rows: Integers
    test_rows: Integers
    encoding: Encoding
    inputs: Floats
    """Every row, encoded. It may be the caller's own array, in either order: do not write."""
    response: Response
    """The dataset's, with the run's weights."""

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings) -> Self:
        config = settings.learner_config(dataset.task)
        train, test = split_rows(dataset, settings.test_size, settings.seed)
        encoding = Encoding.fit(
            dataset.features,
            train,
            codes=settings.protocol.codes_text,
            layout=dataset.layout,
            meanings=_meanings(dataset, settings),
        )
        if settings.protocol.is_law:  # it fills no gap, and says which rows it leaves out
            idle = ("Filled", "Text became") if settings.equation or settings.per else "Filled"
            notes = (note for note in encoding.notes if not note.startswith(idle))
            encoding = replace(encoding, notes=tuple(notes))
        inputs, numbers = encoding.transform(dataset.features), take_apart(dataset.features).numbers
        if np.array_equal(inputs, numbers):  # a large table is then held only once
            inputs = numbers
        response = settings.weighed(dataset, train)
        config.check_table(dataset, response)
        return cls(dataset, settings, config, train, test, encoding, inputs, response)

    def trained(self, matrix: Floats) -> Floats:
        """Return the training rows of a matrix that has every row. They may be no copy."""
        return matrix if len(self.train_rows) == len(matrix) else matrix[self.train_rows]

    def training(self) -> Training:
        dataset, rows, cv = self.dataset, self.train_rows, self.settings.folds
        if self.settings.protocol.is_law and isinstance(cv, int):  # no law is chosen on folds
            cv = min(cv, len(rows))
        folds = make_folds(dataset, rows, cv, self.settings.seed)
        inputs = self.trained(self.inputs)
        ranges = widened_ranges(inputs) if self.settings.protocol.screening.proves_domain else None
        return Training(inputs, self.response.take(rows), folds, rows, ranges)

    def fit(self, columns: Floats) -> Model:
        """Fit the final model on the training rows of a matrix that has every row."""
        own, response = self.trained(columns), self.response.take(self.train_rows)
        return Model.fitted(self.config, np.ascontiguousarray(own), response, self.settings.seed)

    @property
    def on_columns(self) -> Self:
        """For a final model on the table's own columns."""
        return replace(self, config=self.config.on_columns)

    def scores(self, columns: Floats, model: Model | None = None) -> tuple[float, float | None]:
        """Return the final model's score on the training rows and, if any, on the test rows."""
        model = model or self.fit(columns)
        return model.metrics(columns, self.response, self.train_rows, self.test_rows)

    def test_predictions(self, columns: Floats, model: Model) -> Floats | Integers:
        """Values, or positions in the labels."""
        if not len(self.test_rows):
            return self.dataset.target[:0]
        predicted = model.predict(columns[self.test_rows])
        if not self.dataset.labels:
            return predicted
        labels = np.array(self.dataset.labels)
        order = np.argsort(labels)
        return order[np.searchsorted(labels, predicted, sorter=order)]


def _meanings(dataset: Dataset, settings: Settings) -> Meanings | None:
    """The columns that are kept, and those that a user's formula names, are as they ever were."""
    as_text = settings.keep_original or "==" in "".join((*settings.fix, *settings.start))
    meanings = replace(dataset.meanings, dates_as_text=as_text)
    return meanings if settings.protocol.reading.interpret else None
