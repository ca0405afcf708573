"""The file of one feature construction. docs/formats.md has its layout."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from fcs_hpc.formula import FeatureSet, Formula, formula_text
from fcs_hpc.formula.domain import Bounds, Condition
from fcs_hpc.formula.tree import Node, split_nodes
from fcs_hpc.knowledge.units import Units
from fcs_hpc.laws.verdict import Verdict
from fcs_hpc.settings import Settings
from fcs_hpc.store.assessment import Assessment
from fcs_hpc.store.attempts import Attempt, write_attempts
from fcs_hpc.store.fold_models import read_fold_models, write_fold_models
from fcs_hpc.store.hdf5 import (
    describe,
    expect,
    read_array,
    read_numbers,
    write_array,
    writing,
)
from fcs_hpc.store.metrics import Metrics
from fcs_hpc.store.migrate import opening, settings_of
from fcs_hpc.store.model_group import read_model, write_model
from fcs_hpc.store.provenance import provenance
from fcs_hpc.store.run_descriptions import DESCRIPTIONS
from fcs_hpc.store.run_result import FrontEntry, Round, RunResult, Searched, Tested
from fcs_hpc.store.typed_json import read_record, write_record
from fcs_hpc.table import Encoding
from fcs_hpc.table.response import Response
from fcs_hpc.types import Arrays, Floats, Integers, Task

if TYPE_CHECKING:
    import h5py

KIND = "run"
FORMAT_VERSION = 3
MOST_STORED_CELLS = 5_000_000
FEWEST_STORED_ROWS = 100
WEIGHT_NAMES = {"weights": "scoring_weights", "class_weighted": "fitting_weights"}
Written = Callable[[tuple[Node, ...]], Formula]
"""Makes a formula that prints as it did in the run."""


def write_run(
    path: Path, result: RunResult, *, replace: bool = False, attempts: Sequence[Attempt] = ()
) -> None:
    import h5py

    with writing(path, KIND, FORMAT_VERSION, replace=replace) as file:
        file.attrs.update(
            provenance(result),
            metric=result.metric,
            cv_loss=result.cv_loss.name,
            columns=result.columns,
            cut_short=result.cut_short,
            baseline_train_score=_number(result.baseline_train_score),
            baseline_test_score=_number(result.baseline_test_score),
        )
        file["formulas"] = np.array(result.features.texts, dtype=h5py.string_dtype())
        file["sizes"] = [formula.size for formula in result.features.formulas]
        file["fallbacks"] = result.features.fallbacks
        _write_set(file, result.features.formulas, result.rounds)
        if searched := result.searched:
            _write_set(file.create_group("searched"), searched.formulas, searched.rounds)
        write_attempts(file, attempts)
        _write_front(file.create_group("front"), result)
        if needed := result.features.conditions:
            _write_nodes(
                file.create_group("conditions"), [n for c in needed for n in c.operand.nodes]
            )
            file["conditions/bounds"] = [(one.low, one.high) for one in needed]
        _write_rows(file, result)
        if result.model:
            write_model(file, result.model)
        write_record(file, "data/units", result.units)
        write_record(file, "law", result.law)
        write_record(file, "tested", result.tested)
        write_record(file, "metrics", result.metrics)
        write_record(file, "assessment", result.assessment)
        write_fold_models(file, result.fold_models)
        describe(file, DESCRIPTIONS)


def _write_set(group: h5py.Group, formulas: Sequence[Formula], rounds: Sequence[Round]) -> None:
    for name in ("cv_error", "train_score", "test_score"):
        group[f"{name}s"] = [_number(getattr(one, name)) for one in rounds]
    group["evaluations"] = [one.evaluations for one in rounds]
    group["seconds"] = [one.seconds for one in rounds]
    for k, formula in enumerate(formulas, 1):
        _write_nodes(group.create_group(f"programs/{k}"), formula.nodes)
        group[f"convergence/{k}"] = rounds[k - 1].convergence


def _write_front(group: h5py.Group, result: RunResult) -> None:
    import h5py

    front, inputs = result.front, result.features.encoding.inputs
    formulas = [formula for entry in front for formula in entry.formulas]
    group["sizes"] = [entry.size for entry in front]
    group["cv_errors"] = [entry.cv_error for entry in front]
    group["counts"] = [len(entry.formulas) for entry in front]
    texts = [formula_text(formula, inputs) for formula in formulas]
    group["formulas"] = np.array(texts, dtype=h5py.string_dtype())
    _write_nodes(group, [node for formula in formulas for node in formula.nodes])


def _write_nodes(group: h5py.Group, nodes: Sequence[Node]) -> None:
    kinds = [{int: "column", float: "constant"}.get(type(node), node) for node in nodes]
    group["symbols"] = np.array(kinds, dtype="S")
    group["values"] = [math.nan if isinstance(node, str) else float(node) for node in nodes]


def _write_rows(file: h5py.File, result: RunResult) -> None:
    import h5py

    put = partial(write_array, file)
    put("split/source_rows", result.source_rows)
    put("split/train", result.train_rows)
    put("split/test", result.test_rows)
    for number, (train, valid) in enumerate(result.folds):
        put(f"folds/{number}/train", train)
        put(f"folds/{number}/validation", valid)
    if result.test_predictions is not None:
        put("test_predictions", result.test_predictions)
    inputs = result.features.encoding.inputs
    names = [formula_text(Formula((column,)), inputs) for column in range(len(inputs))]
    file["data/input_names"] = np.array(names, dtype=h5py.string_dtype())
    file["data/labels"] = json.dumps(result.labels)
    file["data/encoding"] = result.features.encoding.to_json()
    put("data/features", result.values)
    file["data/lowest"], file["data/highest"] = result.features.bounds
    response = replace(result.response, class_weighted=result.response.fitting_weights)
    for name, values in response.arrays().items():
        put(_response_path(name), values)
    for name in ("groups", "time"):
        if (values := getattr(result, name)) is not None:
            put(f"data/{name}", values)
    most = max(FEWEST_STORED_ROWS, MOST_STORED_CELLS // result.inputs.shape[1])
    if result.features.keep_original:  # the learner cannot be fitted again on a sample
        most = len(result.inputs)
    kept = np.sort(np.random.RandomState(0).permutation(len(result.inputs))[:most])
    put("data/input_rows", result.input_rows[kept])
    put("data/inputs", result.inputs[kept])
    if len(kept) < len(result.inputs):
        sets = [result.searched or result.features, *result.front]
        used = sorted({j for one in sets for formula in one.formulas for j in formula.columns})
        put("front/columns", np.array(used, int))
        put("front/inputs", result.inputs[:, used])


def read_run(path: Path) -> RunResult:
    with opening(path, KIND, FORMAT_VERSION) as file:
        attributes, task = file.attrs, file.attrs["task"]
        settings = settings_of(json.loads(attributes["settings"]))
        labels = tuple(json.loads(read_array(file, "data/labels")))
        expect(task in get_args(Task) and bool(labels) == (task == "classification"), "task")
        kinds = set(map(type, labels))
        expect(kinds == {str} or kinds <= {bool, int, float}, "labels")
        rows = len(source_rows := read_array(file, "split/source_rows"))
        written = partial(Formula, neat=settings.protocol.neat, definitions=settings.definitions)
        features = _read_features(file, settings, written)
        input_rows = _positions(file, "data/input_rows", rows)
        if features.keep_original:
            expect(np.array_equal(input_rows, np.arange(rows)), "data/input_rows")
        model = read_model(file, features, str(attributes["target"]), labels)
        return RunResult(
            settings=settings,
            dataset=str(attributes["dataset"]),
            version=str(json.loads(attributes["versions"])["fcs-hpc"]),
            digest=str(attributes["data_digest"]),
            target_name=str(attributes["target"]),
            task=task,
            columns=int(attributes["columns"]),
            cv_loss_name=str(attributes["cv_loss"]),
            cut_short=bool(attributes.get("cut_short", False)),
            test_predictions=read_array(file, "test_predictions")
            if "test_predictions" in file
            else None,
            features=features,
            rounds=tuple(_read_round(file, k) for k in range(len(features.formulas))),
            front=_read_front(file, features.encoding, written),
            baseline_train_score=_optional(attributes["baseline_train_score"]),
            baseline_test_score=_optional(attributes["baseline_test_score"]),
            source_rows=source_rows,
            train_rows=_positions(file, "split/train", rows, least=1),
            test_rows=_positions(file, "split/test", rows),
            folds=[
                (
                    _positions(file, f"folds/{number}/train", rows),
                    _positions(file, f"folds/{number}/validation", rows),
                )
                for number in range(len(file["folds"]))
            ],
            response=_read_response(file, labels, rows),
            values=read_numbers(file, "data/features", rows, len(features.formulas)),
            input_rows=input_rows,
            inputs=read_numbers(
                file, "data/inputs", len(input_rows), len(features.encoding.inputs)
            ),
            stored_model=model
            and replace(model, is_law=settings.protocol.is_law, expands=not settings.features),
            tested=read_record(file, "tested", Tested),
            law=read_record(file, "law", Verdict),
            metrics=read_record(file, "metrics", Metrics),
            groups=read_numbers(file, "data/groups", rows).astype(int)
            if "data/groups" in file
            else None,
            time=read_numbers(file, "data/time", rows) if "data/time" in file else None,
            assessment=read_record(file, "assessment", Assessment),
            units=read_record(file, "data/units", Units),
            fold_models=read_fold_models(file),
            searched=_read_searched(file, features.encoding, written),
            front_inputs=_read_front_inputs(file, rows, len(features.encoding.inputs)),
        )


def _read_searched(file: h5py.File, encoding: Encoding, written: Written) -> Searched | None:
    if "searched" not in file:
        return None
    count = len(read_array(file, "searched/cv_errors"))
    formulas = [written(_read_nodes(file, f"searched/programs/{k + 1}")) for k in range(count)]
    _check_columns(formulas, encoding, "searched")
    expect(bool(formulas), "searched")
    return Searched(tuple(formulas), tuple(_read_round(file["searched"], k) for k in range(count)))


def _read_front_inputs(file: h5py.File, rows: int, inputs: int) -> dict[int, Floats]:
    if "front/columns" not in file:
        return {}
    used = _positions(file, "front/columns", inputs).tolist()
    return dict(zip(used, read_numbers(file, "front/inputs", rows, len(used)).T, strict=True))


def _read_bounds(file: h5py.File, inputs: int) -> Bounds:
    return Bounds(*(read_numbers(file, f"data/{end}", inputs) for end in ("lowest", "highest")))


def _response_path(name: str) -> str:
    return f"data/{WEIGHT_NAMES.get(name, name)}"


def _read_response(file: h5py.File, labels: tuple, rows: int) -> Response:
    arrays: Arrays = {}
    for name in Response.array_names():
        if (path := _response_path(name)) in file or name == "target":
            arrays[name] = read_numbers(file, path, rows)
            expect(name not in WEIGHT_NAMES or bool((arrays[name] > 0).all()), path)
    if labels:
        arrays["target"] = _positions(file, "data/target", len(labels))
    return Response.from_arrays(arrays, labels)


def _read_features(file: h5py.File, settings: Settings, written: Written) -> FeatureSet:
    encoding = Encoding.from_json(read_array(file, "data/encoding"))
    formulas = [
        written(_read_nodes(file, f"programs/{k + 1}"))
        for k in range(len(read_array(file, "formulas")))
    ]
    _check_columns(formulas, encoding, "programs")
    expect(bool(formulas), "formulas")
    fallbacks = read_numbers(file, "fallbacks", len(formulas))
    return FeatureSet(
        tuple(formulas),
        encoding,
        tuple(fallbacks.tolist()),
        _read_bounds(file, len(encoding.inputs)),
        settings.keep_original,
        _read_conditions(file, encoding),
        settings.protocol.extrapolates,
    )


def _read_conditions(file: h5py.File, encoding: Encoding) -> tuple[Condition, ...]:
    if "conditions" not in file:
        return ()
    operands = [
        Formula(one.nodes, neat=True) for one in split_nodes(_read_nodes(file, "conditions"))
    ]
    _check_columns(operands, encoding, "conditions")
    bounds = read_array(file, "conditions/bounds").astype(np.float64).reshape(len(operands), 2)
    return tuple(Condition(one, *pair) for one, pair in zip(operands, bounds.tolist(), strict=True))


def _read_front(file: h5py.File, encoding: Encoding, written: Written) -> tuple[FrontEntry, ...]:
    formulas = [written(one.nodes) for one in split_nodes(_read_nodes(file, "front"))]
    _check_columns(formulas, encoding, "front")
    counts = _positions(file, "front/counts", len(formulas) + 1)
    expect(bool(counts.sum() == len(formulas) and counts.all()), "front")
    errors = read_numbers(file, "front/cv_errors", len(counts)).tolist()
    return tuple(
        FrontEntry(tuple(formulas[end - count : end]), error)
        for end, count, error in zip(np.cumsum(counts), counts, errors, strict=True)
    )


def _read_nodes(file: h5py.File, group: str) -> tuple[Node, ...]:
    symbols, values = (read_array(file, f"{group}/{name}") for name in ("symbols", "values"))
    return tuple(
        int(value) if symbol == "column" else float(value) if symbol == "constant" else symbol
        for symbol, value in zip(symbols, values, strict=True)
    )


def _check_columns(formulas: Sequence[Formula], encoding: Encoding, name: str) -> None:
    for formula in formulas:
        expect(0 <= max(formula.columns, default=-1) < len(encoding.inputs), name)


def _read_round(file: h5py.Group, k: int) -> Round:
    return Round(
        cv_error=float(read_array(file, "cv_errors")[k]),
        train_score=float(read_array(file, "train_scores")[k]),
        test_score=_optional(read_array(file, "test_scores")[k]),
        evaluations=int(read_array(file, "evaluations")[k]),
        convergence=read_array(file, f"convergence/{k + 1}").astype(np.float64).reshape(-1, 2),
        seconds=float(read_array(file, "seconds")[k]),
    )


def _positions(file: h5py.File, name: str, count: int, least: int = 0) -> Integers:
    values = read_array(file, name)
    expect(values.dtype.kind == "i" and values.ndim == 1 and len(values) >= least, name)
    expect(bool(((values >= 0) & (values < count)).all()), name)
    return values


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
