"""Completes the user's settings from a preset, and refuses those that do not go together."""

import math
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any, get_args

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.operators import FUNCTIONS, PAPER_OPERATORS
from fcs_hpc.laws import given as law
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.presets import PRESETS, TERM_FUNCTIONS, Preset
from fcs_hpc.search.kinds import TERMS, USUAL_TERMS
from fcs_hpc.settings.record import KNOWLEDGE, Settings
from fcs_hpc.settings.values import check_setting
from fcs_hpc.table import Dataset
from fcs_hpc.table.meanings import Reading
from fcs_hpc.table.parts import PARTS
from fcs_hpc.types import EITHER, AskedTask, Task
from fcs_hpc.wording import flag, setting

NEED_CONSTANTS = ("pow", "min", "max", "threshold")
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
