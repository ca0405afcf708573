"""What every stage starts from: the rows, the settings and the learner."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.split import Training
from fcs_hpc.construction.tidying import Tidier
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.operators import FUNCTIONS, PLAIN
from fcs_hpc.formula.parse import Template, parse_template
from fcs_hpc.formula.values import evaluate
from fcs_hpc.knowledge.constraints import Constraints
from fcs_hpc.knowledge.units import Units
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.presets import LENIENT
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.settings import Settings
from fcs_hpc.table import Input
from fcs_hpc.wording import setting

SEARCH, LEARNER, SAMPLE, PROXY, PILOT, SURVEY, CONSTANTS = range(7)
"""What a random stream is for."""
MOST_KEPT_COLUMNS = 1_000
PLANNED = ("search", "height", "population", "evaluations", "islands",
           "migration_interval", "migrants", "topology")  # fmt: skip


@dataclass(frozen=True)
class Problem:
    training: Training
    settings: Settings
    config: LearnerConfig
    inputs: Sequence[Input]
    units: Units | None = None
    known: Constraints | None = None
    """Use `constraints`."""
    free_constants: tuple[tuple[float, ...], ...] = ()
    """The values of each template's ?, once they are fitted."""

    def check(self) -> None:
        """Refuse, before any work, settings that do not suit this table."""
        if not any(template.free for template in self.templates):
            _ = self.fixed, self.room
        if len(self.kept) > MOST_KEPT_COLUMNS:
            raise InputError(
                f"{setting('keep_original')} takes at most {MOST_KEPT_COLUMNS:,} columns, and the "
                f"table has {len(self.kept):,}. Leave it out, or drop columns."
            )

    @cached_property
    def constraints(self) -> Constraints | None:
        return self.known.with_levels_within(self.training.ranges) if self.known else None

    @cached_property
    def templates(self) -> list[Template]:
        """The formulas to fix, and then those to start from."""
        roles = {"fix": self.settings.fix, "start": self.settings.start}
        return [self._given(role, text) for role, texts in roles.items() for text in texts]

    @cached_property
    def fixed(self) -> list[Formula]:
        formulas = [*map(self._filled, range(len(self.settings.fix)))]
        values = evaluate(formulas, self.training.inputs).T
        for text, column in zip(self.settings.fix, values, strict=True):
            if not np.isfinite(column).all() or column.min() == column.max():
                raise InputError(
                    f"The fixed formula {text!r} is constant on the training rows, or has no "
                    "finite value on some. Change it, or leave it out."
                )
        return formulas

    @property
    def room(self) -> int | None:
        """The nodes that the searched formulas may have together."""
        most, features = self.settings.max_size, self.settings.features
        if most is None:
            return None
        taken = sum(formula.size for formula in self.fixed)
        if most < (least := taken + features - len(self.fixed)):
            raise InputError(
                f"These {features} features take at least {least} nodes. Raise "
                f"{setting('max_size')}, or lower {setting('features')}."
            )
        return most - taken

    @cached_property
    def kept(self) -> list[Formula]:
        """The columns that the learner gets beside the features."""
        inputs = self.inputs if self.settings.keep_original else ()
        return [Formula((j,)) for j, item in enumerate(inputs) if item.is_original]

    @cached_property
    def start(self) -> list[Formula]:
        return [*map(self._filled, range(len(self.settings.fix), len(self.templates)))]

    @cached_property
    def start_sets(self) -> list[list[Formula]]:
        """An earlier run's sets, without the formulas that this table or these settings lack."""
        free, sets = self.settings.features - len(self.fixed), []
        for texts in self.settings.start_sets:
            formulas = []
            for text in texts:
                with suppress(InputError):
                    formulas.append(self._given("start", text).formula)
            sets.append(formulas[:free])
        return sets

    @cached_property
    def unit(self) -> float:
        """Turns a search's error into one in the target's own units."""
        return self.config.loss.unit(self.training.target, self.config.scaling)

    @cached_property
    def _constants(self) -> tuple[float, float]:
        return float(self.training.inputs.min()), float(self.training.inputs.max())

    @cached_property
    def operators(self) -> tuple[str, ...]:
        plain = PLAIN if self.settings.protocol.neat else {}
        return tuple(plain.get(name, name) for name in self.settings.functions if name in FUNCTIONS)

    @property
    def most_nodes(self) -> int | None:
        """Of a program, in which defined operators are written out."""
        return (
            self.known.written_out
            if self.known and self.known.definitions
            else self.settings.max_nodes
        )

    @property
    def affine(self) -> bool:
        """Whether a feature's scale and shift are free. A user's own estimator may mind them."""
        return self.config.learner.affine or self.config.scaling != "none"

    @cached_property
    def tidier(self) -> Tidier:
        limits = self.operators, 1 if self.settings.max_size else self.settings.max_nodes
        return Tidier(self.training, *limits, self.affine, self.constraints)

    def plan(self, *stream: int, **own: Any) -> SearchPlan:
        """A search with this random stream, by the settings unless a stage has its `own`."""
        settings = self.settings
        return SearchPlan(
            columns=self.training.inputs.shape[1],
            constants=self._constants,
            key=stream_key(settings.seed, *stream),
            # A space needs an operator. The constraints refuse this one outside its definition.
            operators=self.operators or (str(settings.definitions[0].body.nodes[0]),),
            **{name: getattr(settings, name) for name in PLANNED} | own,
        )

    def job(self, k: int, earlier: Sequence[Formula], **own: Any) -> SearchJob:
        """The search for the k-th feature, with these in place. A stage may have `own` fields."""
        settings = self.settings
        usual: dict[str, Any] = {
            "plan": self.plan(SEARCH, k),
            "config": self.config,
            "labels": self.training.labels,
            "others": tuple(formula.program() for formula in (*self.kept, *earlier)),
            "screening": settings.protocol.screening,
            "max_nodes": self.most_nodes,
            "constraints": self.constraints,
            "learner_seed": stream_key(settings.seed, LEARNER, k),
        }
        return SearchJob(**usual | own)

    def judge(self, config: LearnerConfig | None = None, **own: Any) -> SearchJob:
        """A job that only cross-validates sets of features that are already chosen."""
        usual = {"screening": LENIENT, "max_nodes": None, "companions": self.settings.features - 1}
        return self.job(0, [], config=config or self.config, constraints=None, **usual | own)

    @cached_property
    def work(self) -> float:
        """How many times dearer a cross-validation is than the budget allows for."""
        columns = len(self.kept) + self.settings.features
        return self.config.learner.work(len(self.training.labels), columns)

    def trim(self, formula: Formula) -> Formula:
        """The formula without the nodes that do nothing, if the preset allows that."""
        if not self.settings.protocol.neat:
            return formula
        return self.tidier.rounded(self.tidier.simplified(formula))

    @property
    def hurried(self) -> bool:
        """Whether a few more cross-validations could overrun the time limit."""
        return self.settings.time_limit is not None and not self.config.tier.quick

    def seconds_left(self, spent: float) -> float:
        return max((self.settings.time_limit or math.inf) - spent, 1e-3)

    def written(self, formula: Formula) -> Formula:
        """So that it prints and counts the calls of defined operators."""
        definitions = self.settings.definitions
        return replace(formula, definitions=definitions) if definitions else formula

    def text(self, formula: Formula) -> str:
        return formula_text(self.written(formula), self.inputs)

    def _read(self, text: str) -> Template:
        """sqrt and log are read as paper reads them where the rows need that."""
        neat, definitions = self.settings.protocol.neat, self.settings.definitions
        formula, free = parse_template(text, self.inputs, plain=neat, definitions=definitions)
        if (
            neat
            and formula.columns
            and not free
            and not np.isfinite(evaluate([formula], self.training.inputs)).all()
        ):
            return parse_template(text, self.inputs, definitions=definitions)
        return Template(formula, free)

    def _given(self, role: str, text: str) -> Template:
        template, most = self._read(text), self.settings.max_nodes
        if not template.formula.columns:
            raise InputError(f"The formula {text!r} given to {role} has to use a column.")
        if most is not None and (size := template.formula.size) > most:
            raise InputError(
                f"The formula {text!r} given to {role} has {size} nodes, and "
                f"{setting('max_nodes')} is {most}. Raise {setting('max_nodes')}, or shorten it."
            )
        return template

    def _filled(self, k: int) -> Formula:
        template = self.templates[k]
        return template.filled(self.free_constants[k]) if template.free else template.formula
