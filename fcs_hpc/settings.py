"""The settings of a feature construction: presets, overrides and their checks."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, get_args

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.defining import read_definitions
from fcs_hpc.formula.operators import FUNCTIONS, PAPER_OPERATORS
from fcs_hpc.formula.tree import Definition
from fcs_hpc.knowledge.given import checked_monotone, checked_units
from fcs_hpc.laws import given as law
from fcs_hpc.learners.config import LearnerConfig, filled_options
from fcs_hpc.learners.kinds import LEARNERS, learner_for
from fcs_hpc.losses import Loss, loss_for
from fcs_hpc.losses.base import NumberLoss
from fcs_hpc.losses.scorer import check_scoring
from fcs_hpc.presets import PRESETS, TERM_FUNCTIONS, Preset, Reading
from fcs_hpc.search.kinds import LAW, SEARCHES, TERMS, USUAL_TERMS, SearchKind
from fcs_hpc.table import Dataset
from fcs_hpc.table.parts import PARTS
from fcs_hpc.table.response import Response
from fcs_hpc.table.weights import BALANCED
from fcs_hpc.types import EITHER, AskedTask, Integers, Task
from fcs_hpc.wording import flag, setting, worded


@dataclass(frozen=True)
class Settings:
    """All that decides a result besides the data. The defaults are the study's protocol.

    A file that lacks a setting gets its default, so that has to be how things were without it.
    """

    preset: str = "paper"
    features: int | None = 2
    """It is None if the search chooses how many, up to `max_terms`."""
    learner: Any = None
    """A name, or a scikit-learn estimator."""
    learner_options: Mapping[str, Any] = field(default_factory=dict)
    backend: str = "native"
    scale: bool = True
    scoring: Any = None
    search: str = "gomea-rt"
    height: int = 4
    population: int = 100
    evaluations: int = 10_000
    islands: int = 1
    migration_interval: int = 2
    migrants: int = 2
    topology: str = "ring"
    folds: Any = 5
    """A count, or what scikit-learn's cv= takes."""
    test_size: float = 0.2
    seed: int = 0
    time_limit: float | None = None
    max_nodes: int | None = None
    functions: tuple[str, ...] = PAPER_OPERATORS
    start: tuple[str, ...] = ()
    fix: tuple[str, ...] = ()
    keep_original: bool = False
    search_rows: int | None = None
    """The most training rows that the search uses."""
    class_weight: Any = None
    """The word balanced, or a weight for some of the labels."""
    units: tuple[str, ...] = ()
    """Such as mass=kg, and perhaps the word header."""
    monotone: tuple[str, ...] = ()
    """Such as age=+."""
    require: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    start_sets: tuple[tuple[str, ...], ...] = ()
    """The sets of formulas that an earlier run found, the best first. They come from its file."""
    max_size: int | None = None
    """The most nodes in all formulas together."""
    max_terms: int | None = None
    chooses_link: bool = False
    """Whether no learner was named for a regression. A result has the one that was chosen."""
    ridge: float = 0.0
    """The final model's, in rows, where the search has chosen the link."""
    nonnegative: bool = False
    """Whether the model predicts 0 in place of anything less. The search decides it."""
    refit: bool = False
    """Whether the result is that of a second search on all rows, once the test is scored."""
    resampled: bool = False
    """Whether the table is too short to spare test rows, so that resamples give the score."""
    equation: str | None = None
    """The user's whole form, whose names that are no columns are fitted."""
    per: str | int | None = None
    """The column by whose groups a law's constants may differ."""
    race: bool = False
    """Whether clear losers are dropped before their full cross-validation."""

    @property
    def as_asked(self) -> "Settings":
        """A result's settings without what its search has decided."""
        asked = replace(self, learner="ols", ridge=0.0, nonnegative=False)
        return asked if self.chooses_link else self

    @property
    def tries_log_link(self) -> bool:
        """Fixed formulas, units and a number of features are all meant for the target as it is."""
        return self.chooses_link and not (self.fix or self.units or self.features)

    @property
    def most_features(self) -> int:
        return self.features or max(self.max_terms or 0, len(self.fix))

    @property
    def protocol(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def search_kind(self) -> SearchKind:
        return LAW if self.protocol.is_law else SEARCHES[self.search]

    @property
    def has_knowledge(self) -> bool:
        return any(getattr(self, name) for name in KNOWLEDGE)

    @property
    def definitions(self) -> tuple[Definition, ...]:
        return read_definitions(self.define)

    def loss(self, task: Task) -> Loss:
        is_known = isinstance(self.learner, str) and self.learner in LEARNERS
        known = learner_for(self.learner, task) if is_known else None
        own = (
            known.loss(filled_options(known, self.learner_options))
            if known and known.loss
            else None
        )
        if own and own.predicts and self.scoring is not None:
            raise InputError(
                f"{flag('scoring')} compares predictions with the target, and {self.learner} "
                f"predicts the {own.predicts}. Leave it out."
            )
        return loss_for(task, self.scoring, own)

    def learner_config(self, task: Task) -> LearnerConfig:
        check_scoring(self.scoring)
        return LearnerConfig.of(
            self.learner,
            task,
            self.loss(task),
            self.learner_options,
            scaling=self.protocol.scaling,
            centres=self.protocol.centres,
            own_scaling=self.scale,
            kernels=self.backend == "native",
            as_is=self.protocol.is_law,
            nonnegative=self.nonnegative,
            ridge=self.ridge,
        )

    def weighed(self, dataset: Dataset, train: Integers) -> Response:
        """Return the response with the weights of its classes, or of its exposures or trials."""
        response, loss = dataset.response, self.learner_config(dataset.task).linear_loss
        if response.sizes is None or not isinstance(loss, NumberLoss):
            return response.with_class_weights(self.class_weight, train)
        own = 1 if response.weights is None else response.weights
        return replace(response, weights=own * loss.precisions(response.sizes))

    def describe(self) -> dict[str, Any]:
        """Return the settings as JSON values; a Python object becomes its repr."""
        plain = (str, int, float, dict, type(None))
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        listed = {name: list(values[name]) for name in LISTS}
        listed["start_sets"] = [*map(list, self.start_sets)]
        return {name: v if isinstance(v, plain) else repr(v) for name, v in values.items()} | listed


NOT_GIVEN = ("start_sets", "chooses_link", "ridge", "nonnegative", "resampled")
GIVEN = tuple(item.name for item in fields(Settings) if item.name not in NOT_GIVEN)
"""The settings that a user can give."""
KNOWLEDGE = ("units", "monotone", "require", "define")
LISTS = ("functions", "start", "fix", *KNOWLEDGE)
NEED_CONSTANTS = ("pow", "min", "max", "threshold")
SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "plog": "log"}
CHOICES = {
    "preset": tuple(PRESETS),
    "search": tuple(SEARCHES),
    "backend": ("native", "library"),
    "topology": ("ring", "full"),
}
WHOLE_NUMBERS = {
    "features": (1, 100),
    "height": (1, 8),
    "population": (2, 1_000_000),
    "evaluations": (1, 10**15),
    "islands": (1, 10_000),
    "migration_interval": (1, 10**9),
    "migrants": (0, 1_000_000),
    "seed": (0, 2**32 - 1),
    "max_nodes": (1, 100),
    "max_size": (1, 10_000),
    "max_terms": (1, 100),
    "search_rows": (50, 10**9),
}
MOST_SYMBOLS = 10**8
"""In all populations together; a symbol takes 8 bytes, and a few copies exist."""


def resolve_settings(
    task: Task,
    *,
    weighted: bool = False,
    classes: int = 0,
    parts: Collection[str] = (),
    graded: bool = False,
    **given: Any,
) -> Settings:
    """Check the given settings, and take those that are absent or None from the preset.

    `weighted` says whether the table has weights, and `classes` how many of those. `parts` are
    the table's roles, of which those in `PARTS` count. `graded` classes have an order.
    """
    refuse_unknown(given, Settings)
    given = {name: check_setting(name, value) for name, value in given.items() if value is not None}
    preset = PRESETS[given.setdefault("preset", preset_of(given))]
    if (asked := law.asked_by(given)) and not preset.is_law:
        raise InputError(f"{flag(asked)} is for a law. Leave out {setting('preset')}.")
    for part in (parts := [part for part in parts if part in PARTS]):
        if given["preset"] != "default":
            raise InputError(f"Only the default preset takes {flag(part)}. Leave one of them out.")
        given.setdefault("learner", PARTS[part].learner)
    if graded:
        given.setdefault("learner", "ordinal")
    if preset.is_law:
        law.check_given(task, given)
        given = law.FOR_AN_EQUATION | given if asked == "equation" else given
    elif given.get("search") == law.NAME:
        raise InputError(f"The search {law.NAME} comes with {flag('preset', law.NAME)}. Give that.")
    settings = Settings(**{"learner": preset.learners[task], **preset.settings, **given})
    settings.learner_config(task).check_parts(parts)
    if settings.class_weight is not None and task != "classification":
        raise InputError(
            f"{setting('class_weight')} is for classes, and this is a {task}. Leave it out."
        )
    weighted |= settings.class_weight is not None
    if weighted and not settings.learner_config(task).learner.kernel_weighs:
        settings, given = replace(settings, backend="library"), given | {"backend": "library"}
    if "search" not in given and settings.search == TERMS and _beyond_terms(settings, task):
        settings = replace(settings, search="anneal")
    if settings.search == TERMS:
        settings = _for_terms(settings, task, given)
    elif "features" not in {*given, *preset.settings}:
        settings = replace(
            settings, features=max(2, len(settings.fix) + max(1, len(settings.start)))
        )
    settings = replace(
        settings, **_search_defaults(settings, task, given.get("evaluations"), classes) | given
    )
    if not settings.learner_config(task).learner.heats:  # so a study's cell keeps its key
        settings = replace(settings, race=False)
    if "migrants" not in given:
        settings = replace(settings, migrants=min(settings.migrants, settings.population - 1))
    _check_together(settings)
    _check_knowledge(settings, task)
    return settings


def _beyond_terms(settings: Settings, task: Task) -> str | None:
    """Name what the search for terms cannot do, if these settings ask for any such thing."""
    if not settings.protocol.neat:
        return flag("preset", settings.preset)
    if (learner := settings.learner_config(task).learner).link is None:
        return f"the learner {learner.name}"
    if others := [name for name in settings.functions if name not in TERM_FUNCTIONS]:
        return f"the function {others[0]}"
    return next((flag(name) for name in ("scoring", "define") if getattr(settings, name)), None)


def _for_terms(settings: Settings, task: Task, given: Mapping[str, Any]) -> Settings:
    if obstacle := _beyond_terms(settings, task):
        raise InputError(
            f"The search {TERMS} does not work with {obstacle}. Leave out {setting('search')}."
        )
    is_open = task == "regression" and not {"learner", "learner_options"} & {
        n for n, v in given.items() if v
    }
    usual = USUAL_TERMS if "features" not in given else None
    return replace(
        settings,
        features=given.get("features"),
        max_terms=given.get("max_terms", usual),
        chooses_link=is_open,
    )


def settings_for(dataset: Dataset, **given: Any) -> Settings:
    weighted, classes = dataset.response.weights is not None, len(dataset.labels)
    more: dict[str, Any] = {"parts": dataset.parts, "graded": dataset.is_graded}
    return resolve_settings(dataset.task, weighted=weighted, classes=classes, **more | given)


def preset_of(given: Mapping[str, Any]) -> str:
    implied = law.NAME if law.asked_by(given) else "default"
    return str(check_setting("preset", given.get("preset") or implied))


def reading_for(preset: Preset, given: Mapping[str, Any]) -> Reading:
    """Return how to read the table. A column that these settings name is never left out."""
    values = (given.get(name) for name in ("require", "fix", "start", "monotone", "equation"))
    texts = (text for one in values if one for text in ([one] if isinstance(one, str) else one))
    return preset.reading._replace(named=tuple(map(str, texts)), per=given.get("per"))


def task_of(*learners: object) -> AskedTask | None:
    """Return the task of named learners that can all do only the same one."""
    known = [LEARNERS.get(one) if isinstance(one, str) else None for one in learners]
    if all(one and one.on_fractions for one in known):
        return EITHER
    tasks = {task for one in known for task in (one.tasks if one else get_args(Task))}
    return tasks.pop() if len(tasks) == 1 else None


def refuse_unknown(given: Mapping[str, Any], kind: type) -> None:
    names = [item.name for item in fields(kind)]
    for name in given.keys() - names:
        raise InputError(f"There is no setting {name!r}. {suggest(name, names)}")


def defaults_beside(settings: Settings, task: Task) -> Settings:
    """What this preset, search and learner come with when nothing else is given."""
    return Settings(**{**settings.protocol.settings, **_search_defaults(settings, task, None)})


def _search_defaults(
    settings: Settings, task: Task, evaluations: int | None, classes: int = 0
) -> dict[str, Any]:
    config = settings.learner_config(task)
    tier = config.tier.thrifty(settings.most_features, classes)
    defaults = settings.search_kind.defaults(tier, settings.most_features, evaluations)
    defaults["race"] = settings.preset != "paper" and bool(config.learner.heats)
    usual = settings.protocol.settings.get("functions", PAPER_OPERATORS)
    if settings.search_kind.enumerates:  # it has no constants
        defaults["functions"] = tuple(name for name in usual if name not in NEED_CONSTANTS)
    return defaults


def check_setting(name: str, value: Any) -> Any:
    """Return the value as a plain Python one."""
    spoken = setting(name)
    if name == "preset" and value == "v1":
        raise InputError(
            f"The preset v1 was removed in release 2.0. Leave out {flag(name, value)} to use the "
            f"default search, with {flag('features', 2)} for two formulas as before."
        )
    if name in CHOICES and value not in CHOICES[name] and (name, value) != ("search", law.NAME):
        raise InputError(f"Unknown {spoken} {value!r}. {suggest(str(value), CHOICES[name])}")
    if name in WHOLE_NUMBERS:
        return whole_number(spoken, value, *WHOLE_NUMBERS[name])
    if name == "folds" and isinstance(value, Real):
        return whole_number(spoken, value, 2, 10**6)
    if name == "test_size":
        if not (_is_number(value) and 0 <= value < 1):
            raise InputError(f"{spoken} must be at least 0 and below 1, not {value!r}.")
        return float(value)
    if name == "time_limit":
        if not (_is_number(value) and 0 < value < math.inf):
            raise InputError(f"{spoken} must be a positive number of seconds, not {value!r}.")
        return float(value)
    if name in ("scale", "keep_original", "refit", "race"):
        if value not in (True, False):
            raise InputError(f"{spoken} must be true or false, not {value!r}.")
        return bool(value)
    if name in ("equation", "per") and not (isinstance(value, str) and value.strip()):
        if name == "per" and isinstance(value, Integral):
            return int(value)
        raise InputError(f"{spoken} takes one text, not {value!r}.")
    if name == "units":
        return checked_units(value)
    if name == "monotone":
        return checked_monotone(value)
    if name in LISTS:
        texts = _texts(name, value)
        return _functions(texts) if name == "functions" else texts
    if name == "start_sets":
        return tuple(_texts(name, texts) for texts in value)
    if name == "class_weight" and not (isinstance(value, str) and value == BALANCED):
        weights: Iterable[Any] = value.values() if isinstance(value, Mapping) else [None]
        if not all(_is_number(w) and 0 < w < math.inf for w in weights):
            more = worded("", ", or a dict from labels to positive numbers")
            raise InputError(f"{spoken} takes {BALANCED!r}{more}, not {value!r}.")
    if name == "learner_options":
        if not isinstance(value, Mapping):
            raise InputError(f"{spoken} must map names to values, not be {value!r}.")
        return dict(value)
    return value


def _texts(name: str, value: Any) -> tuple[str, ...]:
    texts = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name} takes a text or a list of them, not {value!r}.")
    return tuple(map(str, texts))


def _functions(texts: tuple[str, ...]) -> tuple[str, ...]:
    """In a fixed order, so that the order given changes no result."""
    names = [SIGNS.get(name, name) for text in texts for name in text.replace(",", " ").split()]
    others = sorted(set(names or [""]) - set(FUNCTIONS))  # they have to be defined ones
    return (*(name for name in FUNCTIONS if name in names), *others)


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not (_is_number(value) and isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_knowledge(settings: Settings, task: Task) -> None:
    known = (*FUNCTIONS, *(one.name for one in settings.definitions))
    for name in settings.functions:
        if name not in known:
            raise InputError(f"Unknown function {name!r}. {suggest(name, known)}")
    for name in (name for name in KNOWLEDGE if getattr(settings, name)):
        if name not in settings.protocol.knowledge:
            raise InputError(
                f"The preset {settings.preset} does not take "
                f"{flag(name)}. Leave that out, or use the default preset."
            )
        if name in ("require", "define") and not settings.search_kind.joint:
            raise InputError(
                f"Only the searches terms and anneal take {flag(name)}. Leave one of them out."
            )
    if settings.monotone and (learner := settings.learner_config(task).learner).link is None:
        linear = (name for name, one in LEARNERS.items() if one.link and task in one.tasks)
        raise InputError(
            f"{flag('monotone')} can be proven only for a linear learner, and not for "
            f"{learner.name}. Choose from {', '.join(linear)}, or leave it out."
        )


def _check_together(settings: Settings) -> None:
    if (given := len(settings.fix) + len(settings.start)) > settings.most_features:
        name = setting("features" if settings.features else "max_terms")
        raise InputError(
            f"fix and start hold {given} formulas, and {name} is {settings.most_features}. Raise "
            f"{name}, or leave some out."
        )
    if settings.max_terms and settings.search != TERMS:
        raise InputError(
            f"Only the search {TERMS}, which is the linear learners' default, takes "
            f"{setting('max_terms')}. Give {setting('features')}."
        )
    if (settings.max_terms or math.inf) < (settings.features or 0):
        raise InputError(
            f"{settings.features} formulas need as many terms. Raise {setting('max_terms')}."
        )
    if settings.start and not settings.search_kind.joint:
        raise InputError(
            "Only the searches terms and anneal take start. Use one, or pass the formula to fix."
        )
    if settings.max_size and not settings.search_kind.joint:
        raise InputError(
            f"Only the searches terms and anneal take {setting('max_size')}. Give "
            f"{setting('max_nodes')}."
        )
    if settings.evaluations < settings.islands:
        raise InputError(
            f"{settings.islands} islands cannot share {settings.evaluations} evaluations. "
            "Raise evaluations, or lower islands."
        )
    if settings.migrants >= settings.population:
        raise InputError(
            f"migrants ({settings.migrants}) must be fewer than the population of an island "
            f"({settings.population})."
        )
    per_individual = 2 ** (settings.height + 1)
    if settings.search_kind.joint:
        per_individual = 2 * settings.most_features * (settings.max_nodes or 0)
    symbols = settings.islands * settings.population * per_individual
    if symbols > MOST_SYMBOLS and settings.search != TERMS:  # its islands have no populations
        raise InputError(
            f"The populations would hold {symbols:,} symbols, and the limit is {MOST_SYMBOLS:,}. "
            "Lower population, islands or height."
        )
