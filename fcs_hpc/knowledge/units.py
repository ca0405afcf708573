"""The units of a table's columns, as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fcs_hpc._core.rules import dimension
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.knowledge.given import HEADER, column_named, pairs
from fcs_hpc.knowledge.unit_text import AmbiguousUnitError, Powers, Symbol, read_unit, unit_in_name
from fcs_hpc.table import Dataset, Input
from fcs_hpc.types import Floats
from fcs_hpc.wording import MOST_LISTED, Remarks, flag, listed, quoted

DECIMALS = 9
"""Of a power."""
TARGET_ALIASES = ("y", "target")


@dataclass(frozen=True)
class Units:
    columns: dict[str, Powers]
    """One that is absent is a pure number."""
    target: Powers | None
    """None if it is unknown. With an exposure or trials, it is that of the rate."""
    symbols: dict[str, Symbol]

    @classmethod
    def of(cls, entries: Sequence[str], dataset: Dataset, remarks: Remarks) -> Self:
        """From the checked setting."""
        names = [*map(str, dataset.features.columns)]
        # A Series keeps the name of the column that it was computed from.
        names.append(goal := dataset.target_name + "'" * (dataset.target_name in names))
        is_number = [*(kind == np.float64 for kind in dataset.features.dtypes), not dataset.labels]
        numeric = [name for name, it_is in zip(names, is_number, strict=True) if it_is]
        if per := dataset.layout.per:
            names, numeric = [*names, per], [*numeric, per]
        texts = _from_header(numeric, dataset) if HEADER in entries else {}
        for wanted, text in pairs(entries).items():
            is_alias = wanted in TARGET_ALIASES and wanted not in names
            texts[name := goal if is_alias else column_named(wanted, names, "units")] = text
            if name not in numeric and read_unit(text, name)[0]:
                raise InputError(
                    f"{flag('units')}: {quoted(name)} holds no numbers, so it has no unit. "
                    "Leave it out."
                )
        symbols: dict[str, Symbol] = {}
        columns, unread = {}, []
        for name, text in sorted(texts.items(), key=lambda pair: pair[0] != goal):
            try:
                columns[name], used = read_unit(text, name)
            except AmbiguousUnitError:
                raise
            except InputError:
                own = f"({text})" if " " in text else text
                columns[name], used = {own: 1.0}, {own: Symbol({own: 1.0}, 1.0, False)}
                unread.append(text)
            symbols |= used
        target = columns.pop(goal, None)
        units = cls(columns, target, symbols)
        units._remark(remarks, numeric, goal, [*dict.fromkeys(unread)])
        if target is None or per not in columns:
            return units
        size = columns[per]
        return replace(units, target={s: target.get(s, 0) - size.get(s, 0) for s in target | size})

    def powers(self, inputs: Sequence[Input]) -> Floats:
        """(inputs, symbols). An indicator, or anything else made of a column, is a pure number."""
        own = [
            self.columns.get(item.column, {}) if item.kind == "number" else {} for item in inputs
        ]
        return self._matrix(own)

    def dimensions(self, inputs: Sequence[Input]) -> Floats:
        """(inputs, base dimensions)."""
        return self.powers(inputs) @ self.bases

    @property
    def target_powers(self) -> Floats | None:
        return None if self.target is None else self._matrix([self.target])[0]

    @property
    def target_dimension(self) -> Floats | None:
        return None if self.target_powers is None else self.target_powers @ self.bases

    @property
    def bases(self) -> Floats:
        """(symbols, base dimensions)."""
        known = [symbol.dimension for symbol in self.symbols.values()]
        names = sorted({name for one in known for name in one})
        rows = [[one.get(name, 0.0) for name in names] for one in known]
        return np.reshape(rows, (len(known), len(names)))

    def of_formula(self, formula: Formula, inputs: Sequence[Input]) -> Floats:
        """Its powers of the symbols. A sum has the unit of its first term."""
        used = formula.columns
        program = formula.renumber({column: j for j, column in enumerate(used)}).program()
        powers = self.powers([inputs[column] for column in used] or inputs[:1])
        return np.array([dimension(program, column.copy())[0] for column in powers.T])

    def text(self, powers: Floats) -> str:
        return unit_text(dict(zip(self.symbols, powers.tolist(), strict=True)))

    def _matrix(self, units: Sequence[Powers]) -> Floats:
        rows = [[unit.get(symbol, 0.0) for symbol in self.symbols] for unit in units]
        return np.reshape(rows, (len(units), len(self.symbols)))

    def _remark(self, remarks: Remarks, names: list[str], target: str, unread: list[str]) -> None:
        known = self.columns | ({} if self.target is None else {target: self.target})
        full = {symbol: one.name or symbol for symbol, one in self.symbols.items()}
        spelt = {
            name: {full[s]: power for s, power in unit.items()} for name, unit in known.items()
        }
        said = [f"{quoted(name)} in {unit_text(unit)}" for name, unit in spelt.items()]
        more = f", and {len(said) - 2 * MOST_LISTED:,} more" if said[2 * MOST_LISTED :] else ""
        remarks.notes.append(f"Units: {', '.join(said[: 2 * MOST_LISTED])}{more}.")
        if bare := [name for name in names if name not in known and name != target]:
            remarks.notes.append(f"Without a unit, and so pure numbers: {listed(bare)}.")
        if unread:
            remarks.warnings.append(
                f"Pint cannot read {listed(unread)}, so each counts as a unit of its own. To "
                f"correct one, give {flag('units', 'header,NAME=UNIT')}."
            )
        offset = {name for name, symbol in self.symbols.items() if symbol.has_offset}
        if shifted := [name for name, unit in self.columns.items() if offset & unit.keys()]:
            remarks.warnings.append(
                f"The temperatures in {listed(shifted)} count from an arbitrary zero. If a law "
                "needs them absolute, convert them to kelvin."
            )


def unit_text(powers: Powers) -> str:
    """Such as kg*m**2/s**2, which Pint reads."""

    def side(sign: int) -> list[str]:
        sizes = {name: round(sign * power, DECIMALS) for name, power in powers.items()}
        return [n if p == 1 else f"{n}**{p:.{DECIMALS}g}" for n, p in sizes.items() if p > 0]

    above, below = "*".join(side(1)) or "1", side(-1)
    return f"{above}/({'*'.join(below)})" if len(below) > 1 else "/".join([above, *below])


def _from_header(names: list[str], dataset: Dataset) -> dict[str, str]:
    line = dataset.features.attrs.get("units", {})
    texts = {name: line.get(name, unit_in_name(name)) for name in names}
    if all(text is None for text in texts.values()):
        raise InputError(
            f"{flag('units', HEADER)} finds no line of units, and no name like 'mass (kg)', "
            f"'mass [kg]' or 'mass_kg'. Name the units: {flag('units', f'{names[0]}=kg')}."
        )
    return {name: text for name, text in texts.items() if text is not None}
