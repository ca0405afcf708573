"""A new run that starts from a finished one's formulas and front."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.formula import formula_text
from fcs_hpc.search.kinds import EVALUATIONS_PER_ISLAND, TERMS
from fcs_hpc.settings import GIVEN, Settings, settings_for
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Dataset, split_rows

BUDGET_FACTOR = 4
OF_THE_SEARCH = ("preset", "search", "height", "population", "evaluations", "time_limit", "start",
                 "islands", "migration_interval", "migrants", "topology", "max_terms",
                 "race")  # fmt: skip
"""The settings that a new run does not inherit, or only with the same search."""
OF_THE_LEARNER = ("learner_options", "backend", "search_rows")


def settings_from(old: RunResult, dataset: Dataset, given: Mapping[str, Any]) -> Settings:
    """The old run's question, with its sets to start from and a larger budget, unless `given`."""
    skipped = [*OF_THE_SEARCH]
    if old.settings.chooses_link:
        skipped.append("learner")
    if given.get("learner", old.settings.learner) != old.settings.learner:
        skipped += OF_THE_LEARNER
    chosen = {name: getattr(old.settings, name) for name in GIVEN if name not in skipped}
    chosen |= {name: value for name, value in given.items() if value != {}}
    inputs, fixed = old.features.encoding.inputs, len(old.settings.fix)
    # The result itself first, and then the front from its lowest error on.
    sets = [old.features.formulas, *(entry.formulas for entry in reversed(old.front))]
    texts = (tuple(formula_text(formula, inputs) for formula in one[fixed:]) for one in sets)
    if old.tested and chosen["test_size"]:  # its own formulas have seen the test rows
        texts = (tuple(one[fixed:]) for one in [old.tested.formulas])
    chosen["start_sets"] = tuple(filter(None, dict.fromkeys(texts)))

    def resolved() -> Settings:
        return settings_for(dataset, **chosen)

    settings = resolved()
    if not settings.search_kind.joint:
        raise InputError(
            "Only the searches terms and anneal take --from. Leave out --search and --preset."
        )
    if settings.search == TERMS and not {"features", "max_terms"} & given.keys():
        chosen["max_terms"] = old.settings.max_terms
    if "max_nodes" not in given:  # another search may have had no such limit
        chosen["max_nodes"] = max(settings.max_nodes or 1, *(f.size for f in sets[0]))
    if not ({"evaluations", "time_limit"} & given.keys() or "backend" in skipped):
        chosen["evaluations"] = max(settings.evaluations, BUDGET_FACTOR * _spent(old))
    return resolved()


def _spent(old: RunResult) -> int:
    """Return the budget that the run used. The search for terms counts it in whole islands."""
    counts, settings = [one.evaluations for one in old.rounds], old.settings
    if settings.search != TERMS:
        return max(counts)
    whole = settings.islands * EVALUATIONS_PER_ISLAND
    ended_early = old.cut_short or settings.time_limit is not None
    return min(whole, max(sum(counts), EVALUATIONS_PER_ISLAND)) if ended_early else whole


def check_test_rows(old: RunResult, dataset: Dataset, settings: Settings) -> None:
    """Refuse a split that would score the old formulas on rows that they were found on."""
    test_rows = split_rows(dataset, settings.test_size, settings.seed)[1]
    if len(test_rows) and dataset.digest() != old.digest:
        raise InputError(
            f"The run of --from had other data ({old.dataset}, {len(old.target):,} rows), so its "
            "training rows could be test rows now. Give the same table with the same table flags, "
            "or do without a test score: --test-size 0."
        )
    trained = old.train_rows
    if old.tested and len(test_rows):
        trained = split_rows(dataset, old.settings.test_size, old.settings.seed)[0]
    if seen := int(np.isin(test_rows, trained).sum()):
        raise InputError(
            f"{seen:,} of the test rows were training rows in the run of --from, which would "
            "flatter the test score. Leave out --seed, --test-size and --repeats to keep its split."
        )
