"""The units of a model's features and coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fcs_hpc._core.rules import dimension
from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.knowledge.units import Units, unit_text
from fcs_hpc.types import Floats

PURE = "1"
OF_THE_TARGET = "target"
"""Stands for the target's unit where that is unknown."""


@dataclass(frozen=True)
class ModelUnits:
    """As texts. The lists are for the features' outputs: any kept inputs, then f1, f2, ..."""

    features: list[str]
    target: str | None
    intercept: str | None
    coef: list[str]
    """A learner that is not linear has no intercept and no coefficients."""

    @classmethod
    def of(cls, units: Units, features: FeatureSet, link: str | None) -> Self:
        """Under any link but the identity, the score is a pure number."""
        inputs = features.encoding.inputs
        outputs = [*(Formula((j,)) for j in range(len(features.kept))), *features.formulas]
        own = [units.of_formula(formula, inputs) for formula in outputs]
        target, is_plain = units.target_powers, link in ("identity", "floored")
        score = target if is_plain and target is not None else np.zeros(len(units.symbols))

        def text(powers: Floats) -> str:
            if is_plain and target is None:
                return unit_text({OF_THE_TARGET: 1} | dict(zip(units.symbols, powers, strict=True)))
            return PURE if _is_one(units, powers) else units.text(powers)

        return cls(
            [*map(units.text, own)],
            None if target is None else units.text(target),
            text(score) if link else None,
            [text(score - powers) for powers in own if link],
        )


def unit_notes(units: Units, features: FeatureSet) -> list[str]:
    """What a reader has to be told beside the formulas."""
    inputs = features.encoding.inputs
    texts = (units.text(units.of_formula(formula, inputs)) for formula in features.formulas)
    said = (
        f"{name} is {'a pure number' if text == PURE else f'in {text}'}"
        for name, text in zip(features.names, texts, strict=True)
    )
    notes = [f"{', and '.join(said)}."]
    if _mixes_scales(units, features.formulas, units.powers(inputs)):
        notes.append("Each column counts in its own unit: the constants include any conversion.")
    return notes


def _is_one(units: Units, powers: Floats) -> bool:
    """As J / (N * m) is, and m / km is not."""
    scale = powers @ np.log([symbol.size for symbol in units.symbols.values()])
    return np.allclose(powers @ units.bases, 0) and math.isclose(scale, 0, abs_tol=1e-9)


def _mixes_scales(units: Units, formulas: Sequence[Formula], powers: Floats) -> bool:
    """Whether a formula adds metres to kilometres, or takes a function of their ratio."""
    scales = powers @ np.log([symbol.size for symbol in units.symbols.values()])
    return any(dimension(formula.program(), scales)[1] is not None for formula in formulas)
