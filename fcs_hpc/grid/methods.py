"""What a workflow can ask for: how each method's settings become setups, and cells results."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Protocol

from fcs_hpc.construction import Split, construct
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.grid.setup import Cell, Data, Setup
from fcs_hpc.learners.components import principal_components
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.presets import PRESETS
from fcs_hpc.settings import GIVEN, Settings, resolve_settings
from fcs_hpc.settings.resolving import preset_of, reading_for
from fcs_hpc.settings.values import check_setting
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.records import changes, run_rows, score_rows, search_columns, variant_text
from fcs_hpc.store.tables import Tables
from fcs_hpc.synergy import SynergySettings, analyse, write_synergy
from fcs_hpc.table import Dataset
from fcs_hpc.table.meanings import Reading

PCA = "pca"
FIT_SETTINGS = (
    "preset",
    "learner",
    "learner_options",
    "scale",
    "scoring",
    "class_weight",
    "test_size",
)
"""With the seed, all that the split and the final model depend on."""


class Method(Protocol):
    def setting_names(self) -> list[str]: ...

    def takes_list(self, name: str) -> bool:
        """Whether a single value of this setting is a list."""

    def checked(self, choice: dict[str, Any]) -> dict[str, Any]:
        """Refuse what is wrong whatever the table."""

    def reading(self, choice: dict[str, Any]) -> Reading:
        """How to make a dataset of the table."""

    def setup(self, choice: dict[str, Any], data: Data) -> Setup | None:
        """Return None if the learner cannot do this table's task."""


class Construction:
    def setting_names(self) -> list[str]:
        return list(GIVEN)

    def takes_list(self, name: str) -> bool:
        (kind,) = (str(item.type) for item in fields(Settings) if item.name == name)
        return "tuple" in kind or "Sequence" in kind

    def checked(self, choice: dict[str, Any]) -> dict[str, Any]:
        _check_plain(choice)
        return {
            name: value if (name, value) == ("search", PCA) else check_setting(name, value)
            for name, value in choice.items()
        }

    def reading(self, choice: dict[str, Any]) -> Reading:
        return reading_for(PRESETS[preset_of(choice)], choice)

    def setup(self, choice: dict[str, Any], data: Data) -> Setup | None:
        learner = LEARNERS.get(choice.get("learner", ""))
        if (
            learner
            and data.task not in learner.tasks
            and not (learner.on_fractions and data.fractions)
        ):
            return None
        pca = choice.get("search") == PCA
        choice = choice | {"search": None} if pca else choice
        weighted = data.source.options.weights is not None
        given: dict[str, Any] = {"parts": data.source.options.roles, "graded": data.graded}
        given |= choice
        settings = resolve_settings(data.task, weighted=weighted, classes=data.classes, **given)
        settings.learner_config(data.task).load_library()  # a missing library should fail now
        # The command line reads every option as a float, and C=10 is the same cell as C=10.0.
        options = {name: float(value) for name, value in settings.learner_options.items()}
        settings = replace(settings, seed=0, learner_options=options)

        fit = Settings(**{name: getattr(settings, name) for name in FIT_SETTINGS})
        variant = variant_text(changes(fit.describe(), Settings().describe()))
        metric = settings.loss(data.task).metric
        columns = {"learner": settings.learner, "variant": variant, "metric": metric}
        baseline = Setup("baseline", data, fit, columns)
        if pca:
            features = settings.features or fit.features
            columns = columns | {"search": PCA, "features": features}
            return Setup(PCA, data, replace(fit, features=features), columns, baseline)
        return Setup(
            "search", data, settings, columns | search_columns(settings, data.task), baseline
        )


class Synergy:
    def setting_names(self) -> list[str]:
        return [item.name for item in fields(SynergySettings)]

    def takes_list(self, name: str) -> bool:
        return False

    def checked(self, choice: dict[str, Any]) -> dict[str, Any]:
        _check_plain(choice)
        SynergySettings.of(**choice)
        return choice

    def reading(self, choice: dict[str, Any]) -> Reading:
        return Reading(screens=True)

    def setup(self, choice: dict[str, Any], data: Data) -> Setup:
        settings = SynergySettings.of(**choice | {"seed": 0})
        variant = variant_text(changes(settings.describe(), SynergySettings().describe()))
        columns = {"learner": settings.learner, "variant": variant, "metric": ""}
        evaluations = settings.runs * settings.generations * settings.population // 2
        sizes = {"population": settings.population, "evaluations": min(evaluations, 10**18)}
        return Setup("synergy", data, settings, columns | sizes)


def _check_plain(choice: dict[str, Any]) -> None:
    """These settings also take Python objects, so their own checks let anything pass."""
    for name, kind in (("learner", str), ("scoring", str), ("class_weight", str), ("folds", int)):
        if name in choice and not isinstance(choice[name], kind):
            wanted = "a name" if kind is str else "a whole number"
            raise InputError(f"{name} must be {wanted}, not {choice[name]!r}.")


def _search(cell: Cell, dataset: Dataset, engine: Engine, folder: Folder) -> Tables:
    return run_rows(construct(dataset, cell.settings, engine, baseline=False))


def _baseline(cell: Cell, dataset: Dataset, engine: Engine, folder: Folder) -> Tables:
    split = Split.of(dataset, cell.settings)
    return score_rows({0: split.on_columns.scores(split.inputs)})


def _principal_components(cell: Cell, dataset: Dataset, engine: Engine, folder: Folder) -> Tables:
    """Of the z-scored training rows, or of the raw ones if `scale` is off."""
    settings = cell.settings
    split = Split.of(dataset, settings)
    inputs, scale = split.inputs, settings.scale
    values = principal_components(inputs, inputs[split.train_rows], settings.most_features, scale)
    return score_rows({k: split.scores(values[:, :k]) for k in range(1, values.shape[1] + 1)})


def _analysis(cell: Cell, dataset: Dataset, engine: Engine, folder: Folder) -> Tables:
    """It has no formulas, so it gets the file that `fcs-hpc synergy --out` would write."""
    result = analyse(dataset, cell.settings, engine)
    path = folder.analysis(cell.setup.row[0], cell.seed)
    path.parent.mkdir(exist_ok=True)
    write_synergy(path, result, replace=True)
    return Tables()


METHODS: dict[str, Method] = {"construction": Construction(), "synergy": Synergy()}
COMPUTE: dict[str, Callable[[Cell, Dataset, Engine, Folder], Tables]] = {
    "search": _search,
    "baseline": _baseline,
    PCA: _principal_components,
    "synergy": _analysis,
}
"""By a setup's kind."""
