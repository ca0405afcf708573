"""What every stage starts from: the rows, the settings and the learner."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.split import Training
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.operators import FUNCTIONS, PLAIN, operator_named
from fcs_hpc.formula.parse import Template, parse_template
from fcs_hpc.formula.tree import Definition
from fcs_hpc.formula.values import evaluate
from fcs_hpc.knowledge.constraints import Constraints
from fcs_hpc.knowledge.units import Units
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.presets import LENIENT
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.settings import Settings
from fcs_hpc.table import Input
from fcs_hpc.terms.fitting import Family
from fcs_hpc.terms.limits import OPERATORS
from fcs_hpc.wording import setting

SEARCH, LEARNER, SAMPLE, RESTARTS = range(4)
"""What a random stream is for."""
MOST_KEPT_COLUMNS = 1_000
PLANNED = ("search", "height", "population", "evaluations", "islands",
           "migration_interval", "migrants", "topology", "race")  # fmt: skip


@dataclass(frozen=True)
class Problem:
    training: Training
    settings: Settings
    config: LearnerConfig
    inputs: Sequence[Input]
    """Those of the training rows. Until the terms are found, all tables of levels follow them."""
    units: Units | None = None
    constraints: Constraints | None = None
    fixed: Sequence[Formula] = ()
    """The user's fixed formulas, once their numbers are fitted."""

    def check(self) -> None:
        """Refuse, before any work, settings that do not suit this table."""
        _ = self.room
        for text, template in zip(self.settings.fix, self.templates, strict=False):
            if self.is_complete(template) and not self._varies(template.formula):
                raise InputError(
                    f"The fixed formula {text!r} is constant on the training rows, or has no "
                    "finite value on some. Change it, or leave it out."
                )
        if len(self.kept) > MOST_KEPT_COLUMNS:
            raise InputError(
                f"{setting('keep_original')} takes at most {MOST_KEPT_COLUMNS:,} columns, and the "
                f"table has {len(self.kept):,}. Leave it out, or drop columns."
            )

    @cached_property
    def templates(self) -> list[Template]:
        """The formulas to fix, and then those to start from."""
        roles = {"fix": self.settings.fix, "start": self.settings.start}
        return [self._given(role, text) for role, texts in roles.items() for text in texts]

    @property
    def fixed_templates(self) -> list[Template]:
        """A search for one feature after another also keeps those that an earlier run finished."""
        inherited = [] if self.settings.search_kind.joint else self.start_sets[:1]
        return [*self.templates[: len(self.settings.fix)], *chain(*inherited)]

    def is_complete(self, template: Template) -> bool:
        """Whether it has no ? and no table that are still to be fitted."""
        return not template.free and template.formula.columns[-1] < self.training.inputs.shape[1]

    def _varies(self, formula: Formula) -> bool:
        values = evaluate([formula], self.training.inputs)
        return bool(np.isfinite(values).all() and values.min() < values.max())

    @property
    def room(self) -> int | None:
        """The nodes that the searched formulas may have together."""
        most, fixed = self.settings.max_size, self.fixed_templates
        if most is None:
            return None
        taken = sum(one.formula.size for one in fixed)
        features = self.settings.features or len(fixed)
        if most < (least := taken + features - len(fixed)):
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
    def start_sets(self) -> list[list[Template]]:
        """An earlier run's sets, without the formulas that this table or these settings lack."""
        free, sets = self.settings.most_features - len(self.settings.fix), []
        for texts in self.settings.start_sets:
            templates = []
            for text in texts:
                with suppress(InputError):
                    templates.append(self._given("start", text))
            sets.append(templates[:free])
        return sets

    @cached_property
    def unit(self) -> float:
        """Turns a search's error into one in the target's own units."""
        return self.config.loss.unit(self.training.target, self.config.scaling)

    @property
    def family(self) -> Family:
        """The learner's own loss as the fitter knows it, or else that of the plain linear model."""
        loss, labels = self.config.linear_loss, self.training.labels
        if loss.has_baseline:
            return Family(loss.kernel, has_baseline=True)
        if (response := self.training.response).sizes is not None:
            counts = response.counts if loss.kernel in ("poisson", "binomial") else None
            mean = 0.0 if counts is None else float(counts.mean())
            return Family(loss.kernel, loss.option, is_sized=True, mean_count=mean)
        if len(labels) > 2:
            return Family("multinomial", 0.0, len(labels))
        is_reversed = bool(labels) and not np.argsort(labels)[-1]
        return Family(loss.kernel, loss.option, len(labels), 1 - 2 * is_reversed)

    @cached_property
    def _constants(self) -> tuple[float, float]:
        return float(self.training.inputs.min()), float(self.training.inputs.max())

    @cached_property
    def operators(self) -> tuple[str, ...]:
        plain = PLAIN if self.settings.protocol.neat else {}
        return tuple(plain.get(name, name) for name in self.settings.functions if name in FUNCTIONS)

    @cached_property
    def calls(self) -> list[Definition]:
        """The user's own operators, and the chosen functions of one argument that terms lack."""
        names = (name for name in self.operators if name not in OPERATORS)
        unary = (name for name in names if operator_named(name).arity == 1)
        own = [Definition(name, ("x",), Formula((name, 0))) for name in unary]
        is_used = self.settings.search_kind.joint and self.settings.protocol.neat
        return [*self.settings.definitions, *own] if is_used else []

    @property
    def most_nodes(self) -> int | None:
        """Of a program, in which defined operators are written out."""
        return (
            self.constraints.written_out
            if self.constraints and self.constraints.definitions
            else self.settings.max_nodes
        )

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
        usual = {
            "screening": LENIENT,
            "max_nodes": None,
            "companions": self.settings.most_features - 1,
        }
        return self.job(0, [], config=config or self.config, constraints=None, **usual | own)

    @cached_property
    def work(self) -> float:
        """How many times dearer a cross-validation is than the budget allows for."""
        columns = len(self.kept) + self.settings.most_features
        return self.config.learner.work(len(self.training.labels), columns)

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
            and self.is_complete(Template(formula, free))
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
