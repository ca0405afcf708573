import csv
from statistics import mean, median, median_low

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from fcs_hpc.cli.main import main
from fcs_hpc.report.study import figures
from fcs_hpc.report.study.convergence import curves
from fcs_hpc.report.study.folder import sections_of
from fcs_hpc.report.study.runs import Runs, _named
from fcs_hpc.report.tables import Table
from fcs_hpc.settings import CHOICES
from fcs_hpc.store.study import Study
from tests.report.oracles import exact_greater
from tests.report.pages import Page
from tests.report.stores import make_store, write_table

NAMES = [f"t{seed}" for seed in range(7)]
SETTINGS = '[settings]\npreset = "paper"\nheight = 2\npopulation = 20\nevaluations = 100\n'
RUNS = 10


def workflow(folder, searches, names=NAMES, runs=RUNS, more=""):
    for seed, name in enumerate(names):
        write_table(folder / f"{name}.csv", seed)
    files = [f"{name}.csv" for name in names]
    return f"runs = {runs}\ndatasets = {files}\nsearches = {searches}\n{SETTINGS}{more}"


class Report:
    def __init__(self, store):
        self.study = Study(store, convergence=True)
        sections = sections_of(self.study)
        self.omissions = " ".join(line for section in sections for line in section.omissions)
        self.tables, self.figures = {}, {}
        for one in (exhibit for section in sections for exhibit in section.exhibits):
            (self.tables if isinstance(one.content, Table) else self.figures)[one.name] = (
                one.content
            )

    def rows(self, name, **wanted):
        rows = (
            dict(zip(self.tables[name].header, row, strict=True)) for row in self.tables[name].rows
        )
        return [row for row in rows if wanted.items() <= row.items()]

    def scores(self, dataset, search, k=2, column="test_score"):
        """By seed, straight from the store."""
        return {
            row.seed: getattr(row, column)
            for row in self.study.results.itertuples()
            if (row.dataset, row.search, row.k) == (dataset, search, k)
        }


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """Each search lacks another seed, so only pairing by seed gives the right numbers."""
    folder = tmp_path_factory.mktemp("uneven")
    absent = {("gomea-rt", 0), ("sgp-bounded", 4)}

    def wanted(cell):
        return (cell.setup.columns.get("search"), cell.seed) not in absent

    return Report(make_store(folder, workflow(folder, ["gomea-rt", "sgp-bounded", "pca"]), wanted))


def test_each_dataset_is_tested_on_pairs_that_share_a_split(uneven):
    raw, ahead = [], []
    for name in NAMES:
        own = uneven.scores(name, "gomea-rt")
        baseline = uneven.scores(name, "gomea-rt", column="baseline_test_score")
        differences = np.array([own[seed] - baseline[seed] for seed in own])
        sides = exact_greater(differences), exact_greater(-differences)
        raw.append(min(1, 2 * min(sides)))
        ahead.append(sides[0] < sides[1])
    rejected, corrected, *_ = multipletests(raw, method="holm")
    outcomes = np.where(rejected, np.where(ahead, "better", "worse"), "equal").tolist()
    rows = uneven.rows("outcomes-by-dataset", search="gomea-rt, h = 2")
    assert [row["p"] for row in rows] == pytest.approx(corrected)
    assert [row["outcome"] for row in rows] == outcomes
    assert {"better", "worse"} <= set(outcomes)
    counts = " | ".join(str(outcomes.count(name)) for name in ("better", "equal", "worse"))
    assert uneven.rows("outcomes", search="gomea-rt, h = 2")[0]["ols"] == counts


def medians(report, search, **which):
    shared = [seed for seed in range(RUNS) if seed not in (0, 4)]
    return [median(map(report.scores(name, search, **which).get, shared)) for name in NAMES]


def test_lines_are_means_of_medians_over_shared_splits(uneven):
    for search, k in [("gomea-rt", 1), ("sgp-bounded", 2), ("pca", 2)]:
        (row,) = uneven.rows("scores", search=search, k=k)
        assert row["test"] == pytest.approx(mean(medians(uneven, search, k=k)))
    (row,) = uneven.rows("sizes", search="gomea-rt", k=2)
    assert row["size"] == pytest.approx(mean(medians(uneven, "gomea-rt", column="size")))
    lines = uneven.figures["scores-regression"].axes[1].lines
    drawn = next(line for line in lines if line.get_label() == "gomea-rt").get_ydata()
    assert drawn[1] == pytest.approx(mean(medians(uneven, "gomea-rt")))


def test_the_matrix_pairs_datasets(uneven):
    scores = {search: medians(uneven, search) for search in ("gomea-rt", "sgp-bounded")}
    scores["all columns"] = medians(uneven, "gomea-rt", column="baseline_test_score")
    pairs = [(a, b) for a in scores for b in scores if a != b]
    raw = [exact_greater(np.subtract(scores[a], scores[b]).round(12)) for a, b in pairs]
    found = [uneven.rows("wilcoxon-regression-h2", better=a)[0][b] for a, b in pairs]
    assert found == pytest.approx(multipletests(raw, method="holm")[1])
    assert uneven.rows("friedman")[0]["subjects"] == len(NAMES)


def test_the_median_run_is_shown_with_its_own_formulas(uneven):
    rows = uneven.rows("formulas")
    assert len(rows) == len(NAMES)
    for row in rows:
        scores = uneven.scores(row["dataset"], "gomea-rt")
        assert row["test"] == scores[row["seed"]] == median_low(scores.values())
        assert row["f1"] == uneven.scores(row["dataset"], "gomea-rt", 1, "formula")[row["seed"]]


def test_convergence_falls_and_ends_at_the_stored_errors(uneven):
    runs = Runs(uneven.study)
    (view,) = runs.views
    points = uneven.study.convergence
    one = type(view)(**vars(view) | {"rows": view.rows[view.rows.dataset == "t3"]})
    lines = curves(one, points[points.k == 1])
    assert (lines.diff().fillna(0) <= 0).all().all()
    ends = {search: medians(uneven, search, k=1, column="cv_error")[3] for search in lines}
    assert lines.iloc[-1][min(ends, key=ends.get)] == 0
    assert lines.max().max() == 1


def test_a_search_has_one_colour_of_its_own(uneven):
    assert len({figures.look(name)["color"] for name in CHOICES["search"]}) == len(
        CHOICES["search"]
    )
    for figure in uneven.figures.values():
        for ax in figure.axes:
            assert ax.get_xlabel()
            for line in ax.lines:
                if line.get_label() in figures.LOOKS:
                    assert line.get_color() == figures.LOOKS[line.get_label()][0]


def test_what_is_missing_is_named(uneven):
    rows = uneven.rows("missing")
    assert [(row["search"], row["done"], row["left"]) for row in rows] == [
        ("gomea-rt, h = 2", 63, 7),
        ("sgp-bounded, h = 2", 63, 7),
    ]


@pytest.mark.parametrize(
    ("searches", "more", "wanted"),
    [
        (["random"], "", lambda cell: False),
        (["random"], "", lambda cell: cell.setup.kind == "baseline"),
        (["random", "sgp"], "", lambda cell: cell.setup.kind != "baseline"),
        (["random"], "", lambda cell: (cell.setup.kind == "baseline") == cell.seed),
        (["pca"], "", lambda cell: True),
        (["gomea-rt", "gomea-lt"], "test_size = 0\nfeatures = 1", lambda cell: True),
    ],
    ids=["nothing", "only baselines", "no baselines", "no pairs", "only pca", "no test rows"],
)
def test_tests_that_lack_data_are_left_out(tmp_path, searches, more, wanted):
    report = Report(make_store(tmp_path, workflow(tmp_path, searches, ["a"], 2, more), wanted))
    assert not {"friedman", "outcomes", "pca"} & set(report.tables)
    assert ("scores" in report.tables) == bool(len(report.study.results))
    assert "too few datasets" in report.omissions or "missing" in report.tables


def test_runs_that_choose_their_size_are_compared_whole(tmp_path):
    rng = np.random.default_rng(0)
    for count in (1, 3):
        table = pd.DataFrame(rng.uniform(-1, 1, (120, 3))).add_prefix("x")
        table["y"] = table.iloc[:, :count].sum(axis=1) + 0.05 * rng.normal(size=120)
        table.to_csv(tmp_path / f"of{count}.csv", index=False)
    text = 'datasets = ["of1.csv", "of3.csv"]\nlearners = ["ols"]\nsettings = { folds = 2 }\n'
    text += 'searches = ["terms", { search = "random", height = 4 }]'
    report = Report(make_store(tmp_path, text))
    whole = [report.scores(f"of{k}", "terms", k)[0] for k in (1, 3)]
    assert not report.scores("of1", "terms", 2)
    assert [row["median"] for row in report.rows("outcomes-by-dataset", search="terms")] == whole
    assert report.rows("scores", search="terms", k=3)[0]["test"] == pytest.approx(mean(whole))
    assert {row["search"] for row in report.rows("scores")} == {"terms", "random", "all columns"}
    shown = [[row[f"f{k}"] for k in (1, 2, 3)] for row in report.rows("formulas", search="terms")]
    assert [*map(sorted, shown)] == [["", "", "x0"], ["x0", "x1", "x2"]]


def test_runs_with_other_settings_are_never_pooled(tmp_path):
    more = 'features = [1, 2]\nscale = [true, false]\nfolds = [2, 3]\nlearner = "svm"'
    study = Study(make_store(tmp_path, workflow(tmp_path, ["random"], ["a"], 1, more), lambda _: 0))
    cells = Runs(study).cells
    assert len(cells.drop_duplicates(["model", "arm"])) == len(cells) == 10
    assert set(cells.model) == {"svm", "svm scale=false"}


def test_a_search_with_few_datasets_does_not_take_the_others_down_to_them(tmp_path):
    def wanted(cell):
        return cell.setup.columns.get("search") != "sgp" or cell.setup.data.source.name == "t0"

    report = Report(make_store(tmp_path, workflow(tmp_path, ["random", "sgp"], runs=1), wanted))
    assert {(row["search"], row["splits"]) for row in report.rows("scores")} == {
        ("random", 7),
        ("all columns", 7),
    }
    assert "sgp left out" in report.omissions


def test_the_command_writes_a_page_with_its_files_and_replaces_only_those(tmp_path, capsys):
    text = workflow(tmp_path, ["gomea-rt", "gomea-lt"], ["=<b>$x_$"], 8, "features = 1")
    write_table(tmp_path / "=<b>$x_$.csv", 1, rows=20, columns=21)
    store, out = make_store(tmp_path, text), tmp_path / "new" / "report"
    assert main(["report", str(store), "--out", str(out)]) == 0

    page = Page(out / "index.html")
    files = {one for one in page.addresses if not one.startswith(("data:", "#"))}
    assert files == {str(path.relative_to(out)) for path in out.glob("*/*")}
    assert {"figures/linkage.pdf", "figures/wide-regression.png", "tables/linkage.tex"} <= files
    assert len(page.images) == len(list(out.glob("figures/*.pdf")))
    assert "b" not in page.tags
    assert "=<b>$x_$" in page.image_text
    with (out / "tables/linkage.csv").open() as file:
        assert next(csv.DictReader(file))["dataset"] == "'=<b>$x_$"
    assert r"=\textless{}b\textgreater{}\$x\_\$" in (out / "tables/linkage.tex").read_text()

    (out / "figures/mine.png").write_text("mine")
    (other := tmp_path / "other").mkdir()
    empty = make_store(other, workflow(other, ["random"], ["a"]), lambda cell: False)
    assert main(["report", str(empty), "--out", str(out)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main(["report", str(empty), "--out", str(out), "--overwrite"]) == 0
    assert "This study is not finished." in Page(out / "index.html").text
    assert [path.name for path in out.glob("figures/*")] == ["mine.png"]


@pytest.mark.parametrize(
    ("out", "cause"), [("r", "no study"), ("r.html", "is a folder"), ("f/r", "a file")]
)
def test_bad_input_writes_nothing(tmp_path, capsys, out, cause):
    (tmp_path / "f").touch()
    assert main(["report", str(tmp_path), "--out", str(tmp_path / out)]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["f"]


@pytest.mark.parametrize(
    ("learners", "arms"),
    [
        ('["ols", { learner = "svm", race = true }]', 1),
        ('[{learner="svm", race=[true, false]}]', 2),
    ],
)
def test_racing_names_a_search_only_beside_the_same_learners_exact_cells(tmp_path, learners, arms):
    text = f"learners = {learners}\n" + workflow(tmp_path, ["random"], NAMES[:1], runs=1)
    cells = _named(Study(make_store(tmp_path, text)).cells)
    assert cells[cells.search == "random"].arm.nunique() == arms
