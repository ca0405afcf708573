from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcs_hpc.assessment.forest import forest_columns
from fcs_hpc.assessment.measuring import measured, predictions_of
from fcs_hpc.cli.main import main
from fcs_hpc.formula import Formula
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.report import run_figures
from fcs_hpc.report.diagnostics import calibration, curves_figure
from fcs_hpc.report.effect_figure import effect_curves
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.run import verdicts, write_run_report
from fcs_hpc.report.run_figures import confusion_counts, front_figure, scores_figure
from fcs_hpc.report.scales import LOWEST_SCORE, Scale
from fcs_hpc.report.typeset import typeset
from fcs_hpc.store.run_file import read_run, write_run
from fcs_hpc.table import Input, dataset_from_arrays
from tests.construction.common import made_table, run
from tests.oracles import macro_f1
from tests.report.pages import Page
from tests.support import with_response

AWKWARD = [
    "N",
    "lambda",
    "a b",
    "temp_%",
    "größe",
    'a"b',
    "<b>x</b>",
    "=1+1",
    "$x$",
    r"\frac{",
    "_a",
]
NO_RIVALS = Rivals([], None, 0, 0)


@pytest.fixture(scope="module")
def result():
    dataset = made_table()
    target = dataset.target + dataset.features.eval("x0 + 2 * x3").to_numpy()
    return run(with_response(dataset, target=target), features=3)


def rivals_of(result):
    return Rivals.of(result, result.fitted(result.outputs))


def with_scores(result, score, baseline):
    last = replace(result.rounds[-1], test_score=score)
    return replace(result, rounds=(*result.rounds[:-1], last), baseline_test_score=baseline)


def test_both_commands_write_one_offline_page_in_which_text_stays_text(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (60, 2)), columns=["<b>x</b>", "$a\\b$"])
    table["<script>"] = np.where(table.sum(axis=1) > 3, "<i>$1$", "_low")
    table.to_csv(data := tmp_path / "<u>.csv", index=False)
    out, first = tmp_path / "run.h5", tmp_path / "first.html"
    flags = ["--features", "2", "--test-size", "0.2", "--out", str(out), "--report", str(first)]
    assert main(["run", str(data), *flags]) == 0
    data.unlink()
    assert main(["report", str(out)]) == 0
    assert (tmp_path / "run.html").read_bytes() == first.read_bytes()

    page, result = Page(first), read_run(out)
    assert all(address.startswith("data:") for address in page.addresses)
    assert not {"b", "i", "u", "script"} & set(page.tags)
    assert all(text in page.text for text in result.features.texts)
    assert {"<i>$1$", "_low", "<script>"} <= set(page.image_text.splitlines())
    assert page.row("logistic on 2 formulas")[-1] == f"{result.rounds[1].test_score:.3f}"
    assert page.row("logistic on all columns")[-1] == f"{result.baseline_test_score:.3f}"


@pytest.mark.parametrize(("task", "features"), [("regression", 1), ("classification", 3)])
def test_a_run_without_test_rows_says_so(tmp_path, task, features):
    result = run(made_table(task), evaluations=100, features=features, test_size=0)
    write_run_report(result, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert "The formulas are untested." in page.text
    assert "test rows" not in page.image_text


def test_the_page_says_when_nothing_is_predicted_and_when_a_forest_is_ahead(result):
    (verdict,) = verdicts(with_scores(result, -0.1, -0.5), NO_RIVALS)
    assert (verdict.headline, verdict.bad) == ("The formulas do not predict the target.", True)
    poor = run(made_table(), fix="x0", features=1)
    (verdict,) = verdicts(with_scores(poor, 0.5, 0.4), rivals_of(poor))
    assert verdict.headline == "A random forest does better."
    assert "mean squared error is" in verdict.detail


def test_the_page_has_the_equation_and_short_symbols(tmp_path):
    long = "the mass of cement in a cubic metre (kg)"
    dataset = made_table()
    dataset = replace(dataset, features=dataset.features.rename(columns={"x0": long}))
    result = measured(run(dataset, fix=f"`{long}` * x1 / x2", features=1))
    write_run_report(result, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    symbol = Symbols.of(result.features, result.target_name).name(long)
    assert page.row(symbol) == [long] and f"f1 = {symbol} * x1 / x2" in page.text
    term, coefficient, error, share = page.row("f1")
    assert abs(float(coefficient) - result.model.parameters.coef[0]) < 0.3 * float(error)
    assert symbol in term and share == "100%"
    assert result.model.equation in page.text and symbol in page.image_text
    assert 'alt="The equation, typeset"' in (tmp_path / "page.html").read_text()
    assert page.row("this model", "test")[1] == f"{result.metrics.test['rmse']:.4g}"


def test_an_effect_curve_is_the_mean_prediction_with_one_column_set():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(1, 2, 80), "kind": rng.choice(["p", "q"], 80)})
    target = 3 * frame["a"] + (frame["kind"] == "q")
    dataset = dataset_from_arrays(frame, target, task="regression", drop_gaps=False)
    result = run(dataset, fix=["a", '[kind == "q"]'], features=2, test_size=0)
    a, kind = effect_curves(result, result.fitted(result.outputs))
    assert a.values[:, 0] == pytest.approx(3 * np.array(a.levels) + (frame["kind"] == "q").mean())
    assert kind.levels == ["p", "q"]
    assert kind.values[:, 0] == pytest.approx(3 * frame["a"].mean() + np.array([0, 1]))


def test_the_calibration_curve_equals_scikit_learns():
    probability, draw = np.random.default_rng(0).uniform(size=(2, 500))
    observed, predicted = calibration_curve(
        draw < probability, probability, n_bins=10, strategy="quantile"
    )
    found = calibration(draw < probability, probability, None)
    np.testing.assert_allclose(found, [predicted, observed])


def test_the_calibration_of_a_rare_outcome_fills_its_axes():
    rng = np.random.default_rng(0)
    table = rng.uniform(size=(2000, 1))
    happened = rng.uniform(size=2000) < 0.1 * table[:, 0]
    dataset = dataset_from_arrays(table, happened, task="classification", drop_gaps=False)
    result, rows = run(dataset, fix="x0", features=1), np.arange(2000)
    found = predictions_of(result, result.fitted(result.outputs), result.outputs, rows)
    ax = curves_figure(found, True).axes[1]
    assert ax.lines[0].get_xydata().max() < ax.get_xlim()[1] == ax.get_ylim()[1] < 0.25


def test_the_page_lists_and_draws_the_front(tmp_path, result):
    write_run_report(result, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert len(result.front) > 2
    for entry in result.front:
        error, formulas = page.row(str(entry.size))
        assert float(error) == pytest.approx(entry.cv_error, rel=1e-3)
        assert all(text in formulas for text in result.features.texts_of(entry.formulas))
    drawn = front_figure(result).axes[0].lines[0].get_xydata()
    assert drawn.tolist() == [[entry.size, entry.cv_error] for entry in result.front]


def test_a_page_of_kept_columns_shows_the_model_that_was_scored(tmp_path, monkeypatch):
    result = run(made_table("classification"), fix="x3**2", features=1, keep_original=True)
    drawn = []
    draw = run_figures.confusion_figure
    monkeypatch.setattr(run_figures, "confusion_figure", lambda *a: drawn.extend(a) or draw(*a))
    write_run_report(result, tmp_path / "page.html")
    page, score = Page(tmp_path / "page.html"), result.rounds[0].test_score
    assert macro_f1(*drawn[:2]) == pytest.approx(score)
    assert page.row("logistic on all columns and 1 formula")[-1] == f"{score:.3f}"
    assert "Fitted on f1 alone" in page.image_text


def test_pca_equals_a_pipeline_fitted_on_the_training_rows(result):
    train, test = result.train_rows, result.test_rows
    scores = rivals_of(result).pca
    assert len(scores) == 3
    for k, (_, score) in enumerate(scores, 1):
        oracle = make_pipeline(StandardScaler(), PCA(k), LinearRegression())
        oracle.fit(result.inputs[train], result.target[train])
        assert score == pytest.approx(oracle.score(result.inputs[test], result.target[test]))


def test_no_rival_learns_from_test_rows(result):
    inputs, target = result.inputs.copy(), result.target.copy()
    inputs[result.test_rows, 0] *= 100
    target[result.test_rows] += 100
    before, after = (
        rivals_of(result),
        rivals_of(with_response(replace(result, inputs=inputs), target=target)),
    )
    assert [one[0] for one in before.pca] == [one[0] for one in after.pca]
    assert before.forest[0] == after.forest[0]
    assert before.forest[1] > 0.5 > after.forest[1]


def test_a_file_that_kept_a_sample_of_the_rows_says_so(tmp_path, result):
    rows = np.arange(0, len(result.inputs), 2)
    sampled = replace(result, input_rows=rows, inputs=result.inputs[rows])
    write_run_report(sampled, tmp_path / "page.html")
    page, trained = Page(tmp_path / "page.html"), np.isin(rows, result.train_rows).sum()
    assert f"fitted on {trained} of the training rows" in page.text
    assert float(page.row("forest on all columns")[-1]) > 0.3


def test_confusion_counts_equal_scikit_learns():
    true, predicted = np.random.default_rng(0).choice(list("abcdefghijklmn"), (2, 300))
    names, counts = confusion_counts(true, predicted)
    np.testing.assert_array_equal(counts, confusion_matrix(true, predicted, labels=names))
    names, counts = confusion_counts(np.arange(100), np.arange(100))
    assert (names[-1], counts[-1, -1], counts.sum()) == ("(80 others)", 80, 100)


@pytest.mark.parametrize("kind", ["lognormal", "cauchy", "outlier", "exp"])
def test_heavy_tails_leave_room_for_the_bulk(kind):
    rng = np.random.default_rng(0)
    values = {
        "lognormal": rng.lognormal(0, 4, 500),
        "cauchy": rng.standard_cauchy(500) ** 3,
        "outlier": np.append(rng.normal(size=500), 1e300),
        "exp": np.exp(np.arange(100.0)),
    }[kind]
    scale = Scale.of(values)
    first, last, low, high = scale.forward(scale.pinned(np.quantile(values, [0.1, 0.9, 0, 1])))
    assert (last - first) / (high - low) > 0.2


def test_one_terrible_score_does_not_flatten_the_others(result):
    figure = scores_figure(with_scores(result, -1e9, 0.8), NO_RIVALS)
    assert 2 * LOWEST_SCORE < figure.axes[1].get_ylim()[0] < LOWEST_SCORE
    assert "below" in figure.axes[1].get_xlabel()


def test_every_operator_and_awkward_name_is_typeset():
    inputs = [Input(name) for name in AWKWARD]
    nodes = ("aq", "log", "sqrt", 0, "mul", "exp", "square", 1, "sub", -1e-7)
    for column in range(2, len(inputs) - 1):
        nodes += ("add", column)
    assert typeset("f_1", Formula((*nodes, len(inputs) - 1)), inputs)


def test_a_name_that_the_font_lacks_is_left_to_the_browser():
    assert typeset("f_1", Formula((0,)), [Input("温度")]) is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["gone.h5"], "no file or folder"),
        (["run.html"], "not a file that fcs-hpc wrote"),
        (["run.h5"], "--overwrite"),
        (["run.h5", "--out", "run.h5", "--overwrite"], "an input of this command"),
        (["run.h5", "--out", "gone/page.html"], "no folder"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(
    tmp_path, monkeypatch, capsys, result, flags, cause
):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "run.h5", result)
    (tmp_path / "run.html").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["report", *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_forest_of_a_wide_regression_takes_the_likeliest_columns(tmp_path, result, monkeypatch):
    monkeypatch.setattr("fcs_hpc.assessment.forest.MOST_COLUMNS", 2)
    inputs, target = result.inputs[result.train_rows], result.target[result.train_rows]
    likeliest = np.argsort(-abs(np.corrcoef(inputs.T, target)[-1, :-1]))[:2]
    assert forest_columns(inputs, target, "regression").tolist() == sorted(likeliest)
    write_run_report(result, tmp_path / "page.html")
    assert "it takes the 2 that correlate most" in Page(tmp_path / "page.html").text
