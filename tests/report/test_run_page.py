from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcs_hpc.cli.main import main
from fcs_hpc.formula import Formula
from fcs_hpc.report import run_figures
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.run import verdicts, write_run_report
from fcs_hpc.report.run_figures import confusion_counts, front_figure, scores_figure
from fcs_hpc.report.scales import LOWEST_SCORE, Scale
from fcs_hpc.report.typeset import typeset
from fcs_hpc.store.run_file import read_run, write_run
from fcs_hpc.table import Input
from tests.construction.common import made_table, run
from tests.oracles import macro_f1
from tests.report.pages import Page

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
    return run(made_table(), evaluations=300, features=3)


def with_scores(result, score, baseline):
    last = replace(result.rounds[-1], test_score=score)
    return replace(result, rounds=(*result.rounds[:-1], last), baseline_test_score=baseline)


def test_both_commands_write_one_offline_page_in_which_text_stays_text(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (60, 2)), columns=["<b>x</b>", "$a\\b$"])
    table["<script>"] = np.where(table.sum(axis=1) > 3, "<i>$1$", "_low")
    table.to_csv(data := tmp_path / "<u>.csv", index=False)
    out, first = tmp_path / "run.h5", tmp_path / "first.html"
    flags = ["--evaluations", "200", "--out", str(out), "--report", str(first)]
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


@pytest.mark.parametrize(
    ("score", "baseline", "headline", "bad"),
    [
        (0.8, 0.7, "The formulas do better than all columns.", False),
        (0.7, 0.8, "The formulas do worse than all columns.", True),
        (0.7001, 0.7002, "The formulas do as well as all columns.", False),
        (-0.1, -0.5, "The formulas do not predict the target.", True),
    ],
)
def test_the_verdict_follows_the_test_scores(result, score, baseline, headline, bad):
    verdict = verdicts(with_scores(result, score, baseline), NO_RIVALS)[-1]
    assert (verdict.headline, verdict.bad) == (headline, bad)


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
    verdict = verdicts(with_scores(result, 0.7, 0.8), NO_RIVALS)[0]
    assert verdict.headline == "With the formulas, the columns do worse than without them."
    assert verdict.bad


def test_pca_equals_a_pipeline_fitted_on_the_training_rows(result):
    train, test = result.train_rows, result.test_rows
    scores = Rivals.of(result).pca
    assert len(scores) == 3
    for k, (_, score) in enumerate(scores, 1):
        oracle = make_pipeline(StandardScaler(), PCA(k), LinearRegression())
        oracle.fit(result.inputs[train], result.target[train])
        assert score == pytest.approx(oracle.score(result.inputs[test], result.target[test]))


def test_no_rival_learns_from_test_rows(result):
    inputs, target = result.inputs.copy(), result.target.copy()
    inputs[result.test_rows, 0] *= 100
    target[result.test_rows] += 100
    before, after = Rivals.of(result), Rivals.of(replace(result, inputs=inputs, target=target))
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
