"""Features or a model as a workbook, whose live formulas work on pasted rows.

Predict has the results, and beside them the rows. Steps works them out, a column for each step.
Model has the text and the numbers that the steps read: no text of the user's is in a formula.
"""

import io
import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from fcs_hpc.errors import InputError, require
from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.cautions import SEPARATOR
from fcs_hpc.formula.export.excel import LONGEST, ExcelLanguage, excel_number
from fcs_hpc.formula.export.steps import write_exposure, write_steps, write_transform
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.wording import flag

LINKS = {
    "log": f"EXP(MIN({{}},{LARGEST_LOG}))",
    "floored": "MAX({},0)",
    "fraction": f"1/(1+EXP(MIN(-{{}},{LARGEST_LOG})))",
}
ROWS, MOST_ROWS = 1000, 100_000
MOST_COLUMNS, MOST_CHARACTERS = 16_384, 8192
"""Excel allows so many in a sheet, and in a cell."""
EMPTY_ROWS = 100
"""So many empty rows in the middle of a table are still rows, whose cells are all gaps."""
SPARE_COLUMNS = 1000
"""How many more columns than it needs a pasted table may have."""
ROW = "\0"
"""Stands for the row's number in a step's formula."""
HELP = (
    "Paste a table with its header at cell {corner} of the sheet Predict. Columns are found by "
    "name, and others are ignored.",
    "An empty cell is a gap, and is filled as in training. #VALUE! means that a column is missing "
    "(see below), or that there is text in place of a number.",
    "There are formulas for {rows:,} rows. For more, copy the last row down, on both Predict and "
    "Steps.",
)


def workbook(subject: FeatureSet | FittedModel, rows: int = ROWS) -> bytes:
    """The content of an .xlsx file, with formulas for so many rows."""
    if not isinstance(rows, Integral) or not 1 <= rows <= MOST_ROWS:
        raise InputError(f"{flag('rows')} must be from 1 to {MOST_ROWS:,}, not {rows!r}.")
    if isinstance(subject, FeatureSet):
        return _Workbook(subject, None).content(rows)
    return _Workbook(subject.features, subject).content(rows)


class _Workbook:
    def __init__(self, features: FeatureSet, model: FittedModel | None) -> None:
        self.excel, self.features, self.model = require("openpyxl", "formats"), features, model
        self.letter = self.excel.utils.get_column_letter
        self.book = self.excel.Workbook()
        self.book.active.title = "Predict"
        self.notes = self.book.create_sheet("Model")
        self.last_note = 0
        self.steps: list[tuple[str, str]] = []
        self.columns = list(dict.fromkeys(item.column for item in features.used_inputs))
        self.columns += filter(None, [features.encoding.layout.exposure] if model else [])
        names = [*(["prediction", *model.probability_names] if model else []), *features.names]
        names += ["caution"] if model else []
        self.names = unique_names([*self.columns, *names])[len(self.columns) :]
        last = min(len(self.names) + len(self.columns) + SPARE_COLUMNS, MOST_COLUMNS)
        self.first, self.last = self.letter(len(self.names) + 1), self.letter(last)
        self.pasted = f"Predict!${self.first}:${self.last}"

    def content(self, rows: int) -> bytes:
        for line in HELP:
            self._note(line.format(corner=f"{self.first}1", rows=rows))
        self._note()
        formulas = map("{} = {}".format, self.features.names, self.features.texts)
        for line in self.model.lines() if self.model else formulas:
            for start in range(0, len(line), MOST_CHARACTERS):
                self._note(line[start : start + MOST_CHARACTERS])
        results = self._results()
        predict, steps = self.book["Predict"], self.book.create_sheet("Steps")
        self._header(predict, [*self.names, *self.columns])
        self._header(steps, ["has a row", *(name for name, _ in self.steps)])
        for cell in predict[1][: len(self.names)]:
            cell.fill = self.excel.styles.PatternFill("solid", fgColor="DDEBF7")
        shown = [f'=IF(Steps!$A{ROW},Steps!{cell},"")' for cell in results]
        ahead = f"INDEX({self.pasted},ROW(),0):INDEX({self.pasted},ROW()+{EMPTY_ROWS},0)"
        worked = [f"=COUNTA({ahead})>0"]
        worked += [f'=IF($A{ROW},{formula},"")' for _, formula in self.steps]
        for row in map(str, range(2, rows + 2)):
            predict.append([formula.replace(ROW, row) for formula in shown])
            steps.append([formula.replace(ROW, row) for formula in worked])
        self.notes.column_dimensions["A"].width = 30
        self.book.save(stream := io.BytesIO())
        return stream.getvalue()

    def _results(self) -> list[str]:
        """Add every step. Return the cells that have the results."""
        features, model, kept = self.features, self.model, len(self.features.kept)
        self._note()
        self._note("column", ["its place among the pasted ones"])
        cells = {name: self._pasted_cell(name) for name in self.columns}
        self._note()
        excel = ExcelLanguage(features.encoding.layout, self._step, self._note, cells.__getitem__)
        if model is None:
            return [*map(self._step, features.names, write_transform(features, excel)[kept:])]
        outputs, cautions = write_steps(
            features, excel, holds=not features.extrapolates, cautions=True
        )
        factors = [self._step("exposure", one) for one in write_exposure(features, excel)]
        filled = "*".join(f'({one}<>"")' for one in [*outputs[kept:], *factors])
        is_defined = self._step("is defined", f"{filled}>0")
        names, results = ["prediction", *model.probability_names], self._predictions(model, outputs)
        results[0] = "*".join([results[0], *factors])
        shown = map(self._step, names, (f'IF({is_defined},{one},"")' for one in results))
        return [*shown, *outputs[kept:], self._caution(cautions)]

    def _pasted_cell(self, name: str) -> str:
        """Add a step that finds a column's cell. An empty one, or #N/A, is empty text."""
        header, place = f"Predict!${self.first}$1:${self.last}$1", self._note(name, [0])
        hits = f"EXACT(TRIM({header}),TRIM(A{self.last_note}))"
        found = f"SUMPRODUCT({hits}*COLUMN({header}))-COLUMN(Predict!${self.first}$1)+1"
        self.notes.cell(self.last_note, 2, f'=IF(SUMPRODUCT(1*{hits})=1,{found},"missing")')
        cell = f"INDEX({self.pasted},ROW(),{place})"
        return self._step(f"{name} as pasted", f'IF(ISNA({cell}),"",IF({cell}="","",{cell}))')

    def _caution(self, cautions: Sequence[tuple[str, str]]) -> str:
        self._note()
        joined = '""'
        for text, test in cautions:
            joined += f'&IF({test},"{SEPARATOR}"&{self._note("caution", [text])},"")'
            joined = self._step("cautions so far", joined) if len(joined) > LONGEST else joined
        return self._step("caution", f"MID({joined},{len(SEPARATOR) + 1},{MOST_CHARACTERS})")

    def _predictions(self, model: FittedModel, outputs: list[str]) -> list[str]:
        names, kept, arrays = self.features.output_names, len(self.features.kept), model.arrays()
        limits = map(excel_number, model.limits[kept:].tolist())
        capped = [*outputs[:kept], *map("MAX(-{1},MIN({0},{1}))".format, outputs[kept:], limits)]
        x = _span([*map(self._step, map("{}, capped".format, names), capped)])
        self._note()
        self._note("", names)
        origins = self._note("origin", arrays["origins"].tolist()) if model.link else ""
        scores, named = [], [f", {label}" for label in model.classes]
        for c, label in enumerate(named if len(arrays["levels"]) == len(named) else [""]):
            if model.link:
                slopes = self._note(f"slope{label}", arrays["slopes"][c].tolist())
                total = f"+SUMPRODUCT({slopes}*({x}-{origins}))"
            else:
                means = self._note(f"mean{label}", arrays["means"][c].tolist())
                widths = self._note(f"standard deviation{label}", arrays["deviations"][c].tolist())
                total = f"-SUMPRODUCT((({x}-{means})/{widths})^2)/2"
            level = self._note(f"level{label}", [float(arrays["levels"][c])])
            scores.append(self._step(f"score{label}", level + total))
        if model.thresholds:
            texts = model.thresholds.class_texts(scores[0], f"LN(1+{LINKS['log']})", excel_number)
            scores = [*map(self._step, map("score{}".format, named), texts)]
        for name, hazard in zip(model.probability_names, arrays.get("hazards", ()), strict=False):
            baseline = self._note(f"baseline hazard for {name}", [float(hazard)])
            scores.append(self._step(name, f"1-EXP(-{baseline}*{LINKS['log'].format(scores[0])})"))
        if model.link in LINKS:
            return [self._step("prediction", LINKS[model.link].format(scores[0]))]
        if not model.classes:
            return scores
        labels, every = self._note("classes", model.classes), _span(scores)
        odds = [self._step("odds", f"EXP({score}-MAX({every}))") for score in scores]
        place = f"MATCH(MAX({every}),{every},0)"
        if model.bar:
            place = (
                f"IF({scores[1]}-{scores[0]}>{self._note('cutoff, as log-odds', [model.bar])},2,1)"
            )
        likeliest = self._step("prediction", f"INDEX({labels},1,{place})")
        shares = (f"{one}/SUM({_span(odds)})" for one in odds)
        return [likeliest, *map(self._step, model.probability_names, shares)]

    def _step(self, name: str, formula: str) -> str:
        """Add a column to Steps, and return its cell in any row."""
        self.steps.append((name, formula))
        _check_size(len(self.steps) + 1, f'=IF($A{ROW},{formula},"")'.replace(ROW, "1048576"))
        return f"{self.letter(len(self.steps) + 1)}{ROW}"

    def _note(self, title: str = "", values: Sequence[Any] = ()) -> str:
        """Add a row to Model, and return the address of its values."""
        row = self.last_note = self.last_note + 1
        _check_size(len(values) + 1, max(map(str, [title, *values]), key=len))
        for column, value in enumerate([title, *values], 1):
            _put(self.notes.cell(row, column), value)
        ends = (f"${self.letter(column)}${row}" for column in sorted({2, len(values) + 1}))
        return f"Model!{':'.join(ends)}"

    def _header(self, sheet: Any, names: Sequence[str]) -> None:
        for column, name in enumerate(names, 1):
            _put(cell := sheet.cell(1, column), name)
            cell.font = self.excel.styles.Font(bold=True)
            sheet.column_dimensions[cell.column_letter].width = min(max(len(name) + 3, 12), 40)
        sheet.freeze_panes = "A2"


def _check_size(columns: int, content: str) -> None:
    if columns > MOST_COLUMNS or len(content) > MOST_CHARACTERS:
        raise InputError(
            f"A sheet has {MOST_COLUMNS:,} columns, and a cell {MOST_CHARACTERS:,} characters. "
            "This needs more: choose another format."
        )


def _span(cells: Sequence[str]) -> str:
    return f"{cells[0]}:{cells[-1]}"


def _put(cell: Any, value: Any) -> None:
    """Text stays text, even if it starts with '='. A workbook cannot hold control codes."""
    if not isinstance(value, str):
        cell.value = value
    elif value:
        cell.value = re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", value)
        cell.data_type = "s"
