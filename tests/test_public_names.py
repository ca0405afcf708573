"""public_names.txt holds what the user docs show. A line may go only if CHANGELOG.md explains it.

`python -m tests.test_public_names` prints today's list.
"""

import argparse
import importlib
import inspect
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator

import fcs_hpc
from fcs_hpc import settings
from fcs_hpc.cli.main import COMMANDS
from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.grid import site, sources, workflow
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.store.study import RESULT_COLUMNS
from fcs_hpc.synergy import settings as synergy
from tests.support import ROOT

PINNED = Path(__file__).with_name("public_names.txt").read_text().splitlines()
FROM_SCIKIT_LEARN = {"n_features_in_", "input_features"}
CLASS_LEARNERS = ("nb", "logistic", "ordinal")
QUICK = {"evaluations": 50, "runs": 1, "generations": 2, "population": 4}


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
        if parameter.name != "self":
            yield f"{name}({parameter.name}{default}){position}"


def estimator_names(name, kind):
    X = np.random.default_rng(0).uniform(1, 2, (30, 3))
    y = X.sum(axis=1) if name == "FormulaRegressor" else X.sum(axis=1) > 4.5
    y = np.rec.fromarrays([y, X[:, 0] * X[:, 1] % 1]) if name == "FormulaSurvival" else y
    fitted = kind(**{key: QUICK[key] for key in kind().get_params().keys() & QUICK}).fit(X, y)
    keys = set(vars(fitted))
    learners = dict.fromkeys(("FormulaClassifier", "FeatureConstructor"), CLASS_LEARNERS)
    for learner in (learners | {"FormulaRegressor": ["poisson"]}).get(name, ()):
        keys |= set(vars(fitted.set_params(learner=learner).fit(X, y)))
    yield from parameters(name, kind)
    yield from (f"{name}.{key}" for key in sorted(keys) if key.endswith("_"))
    for key, method in inspect.getmembers(kind, inspect.isfunction):
        if method.__module__.startswith("fcs_hpc") and not key.startswith("_"):
            yield from parameters(f"{name}.{key}", method)


def flags(command, parser):
    places = iter(range(99))
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(f"{command} {name}", inner)
        elif not isinstance(action, argparse._HelpAction):
            for flag in action.option_strings or [f"{action.metavar} at {next(places)}"]:
                yield f"{command} {flag}" + " VALUE" * (flag[0] == "-" and action.nargs != 0)
                yield from (f"{command} {flag} {choice}" for choice in action.choices or ())


def public_names():
    for name in fcs_hpc.__all__:
        yield f"fcs_hpc.{name}"
        if inspect.isfunction(value := getattr(fcs_hpc, name)):
            yield from parameters(name, value)
        elif inspect.isclass(value) and issubclass(value, BaseEstimator):
            yield from estimator_names(name, value)
    for name in COMMANDS:
        importlib.import_module(f"fcs_hpc.cli.{name}").add_arguments(
            parser := argparse.ArgumentParser()
        )
        yield from flags(f"fcs-hpc {name}", parser)
    lists = {
        "results column": RESULT_COLUMNS,
        "workflow key": [*workflow.PART_KEYS, "parts"],
        "dataset key": sources.OPTIONS,
        "site key": site.KEYS,
        "setting": settings.GIVEN,
        "synergy setting": [item.name for item in fields(synergy.SynergySettings)],
        "function": FUNCTIONS,
        "learner": LEARNERS,
        **{f"{name} option": learner.options for name, learner in LEARNERS.items()},
        **settings.CHOICES,
        **{f"synergy {name}": choices for name, choices in synergy.CHOICES.items()},
    }
    yield from (f"{kind}: {name}" for kind, names in lists.items() for name in names)


def test_nothing_public_has_gone_and_all_that_is_new_is_listed():
    pinned, present = set(PINNED), set(public_names())
    gone, new = sorted(pinned - present), sorted(present - pinned)
    assert not gone, "programs rely on these: give the upgrade step in CHANGELOG.md"
    assert not new, "add these to public_names.txt, and to the docs"


def words(text):
    return {word.lstrip("-").replace("-", "_") for word in re.findall(r"[\w-]+", text)}


def test_the_docs_show_every_listed_name():
    pages = [page for page in (ROOT / "docs").glob("*.md") if page.name != "architecture.md"]
    shown = words(" ".join(page.read_text() for page in pages)) | FROM_SCIKIT_LEARN
    names = (re.sub(r".*: |=.*| \S+ at \d+$| at \d+$| VALUE$", "", line) for line in PINNED)
    absent = sorted(words(" ".join(names)) - shown)
    assert not absent, "say what these are in the docs"


if __name__ == "__main__":
    print(*public_names(), sep="\n")
