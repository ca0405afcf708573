"""Short symbols for long column names, for wherever a person reads the formulas."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.formula.text import CALLS, name_text
from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.reading.frames import unique_names

LONGEST_NAME = 30
"""Symbols come in once a name that is shown has more characters than this."""
LONGEST_SYMBOL = 16
MOST_INITIALS = 4
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]|\{.*?\}")


@dataclass(frozen=True)
class Symbols:
    of_name: Mapping[str, str]
    """The symbol of each column that has one, in the table's order, and then the target's."""

    @classmethod
    def of(cls, features: FeatureSet, target: str, others: Iterable[Formula] = ()) -> Self:
        """For the target, and the columns that these features or the `others` show.

        A column's symbol does not depend on which others are shown.
        """
        inputs = features.encoding.inputs
        names = list(dict.fromkeys([*(item.column for item in inputs), target]))
        shown = {target, *(item.column for item in features.kept)}
        shown |= {inputs[j].column for one in (*features.formulas, *others) for j in one.columns}
        if max(map(len, shown)) <= LONGEST_NAME:
            return cls({})
        long = [name for name in names if len(name) > LONGEST_SYMBOL or name_text(name) != name]
        taken = list({*names, *features.names, *CALLS, "pi"})
        symbols = unique_names([*taken, *map(_symbol, long)])[len(taken) :]
        return cls({name: s for name, s in zip(long, symbols, strict=True) if name in shown})

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each symbol with the name that it stands for."""
        return [(symbol, name) for name, symbol in self.of_name.items()]

    def name(self, name: str) -> str:
        return self.of_name.get(name, name)

    def features(self, features: FeatureSet) -> FeatureSet:
        """For printing, and for encoded rows: it no longer finds its columns in a table."""
        if not self.of_name:
            return features
        inputs = tuple(replace(i, column=self.name(i.column)) for i in features.encoding.inputs)
        return replace(features, encoding=replace(features.encoding, inputs=inputs))

    def model(self, model: FittedModel) -> FittedModel:
        features, target = self.features(model.features), self.name(model.target_name)
        return replace(model, features=features, target_name=target)


def _symbol(name: str) -> str:
    """Its words without what stands in brackets; if too long, their initials or the first few."""
    words = re.findall(r"[^\W_]+", _ASIDE.sub(" ", name)) or re.findall(r"[^\W_]+", name)
    symbol = "_".join(words)
    if len(symbol) > LONGEST_SYMBOL and len(words) > MOST_INITIALS:
        symbol = symbol[: LONGEST_SYMBOL + 1].rsplit("_", 1)[0]
    elif len(symbol) > LONGEST_SYMBOL and len(words) > 1:
        symbol = "".join(word if word.isdigit() else word[0].upper() for word in words)
    symbol = symbol[:LONGEST_SYMBOL]
    return next(one for one in (symbol, f"x{symbol}", "x") if name_text(one) == one)
