from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest

from fcs_hpc.datasets import CATALOGUE
from fcs_hpc.grid.backlog import Backlog
from fcs_hpc.grid.bundle import BUNDLE_SECONDS
from fcs_hpc.grid.calibration import search_seconds
from fcs_hpc.grid.costs import forecast_of
from fcs_hpc.grid.plan import make_plan
from fcs_hpc.grid.site import read_site
from fcs_hpc.grid.workflow import read_workflow
from fcs_hpc.reading.bundled import read_bundled
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.settings import Settings
from fcs_hpc.table import load_dataset
from tests.grid.common import SMALL, command, plan_of, written
from tests.support import ROOT

WORKFLOWS = ROOT / "workflows"


def kinds(plan):
    return Counter(plan.setups[number].kind for number in plan.tables.cells["setup"])


def test_the_paper_workflow_is_the_published_grid(shared):
    plan = plan_of(WORKFLOWS / "paper.toml", shared / "data" / "paper")
    assert kinds(plan) == {"search": 16_800, "baseline": 2_400}
    searches = [setup for setup in plan.setups if setup.kind == "search"]
    assert {s.data.source.name: s.data.task for s in searches} == {
        name: entry.task for name, entry in CATALOGUE.items()
    }
    assert {(s.settings.search, s.settings.height) for s in searches} == {("sgp", 4)} | {
        (search, height) for search in ("random", "sgp-bounded", "gomea-rt") for height in (2, 4)
    }
    assert {(s.settings.features, s.settings.evaluations) for s in searches} == {(5, 10_000)}
    quarter = plan_of(WORKFLOWS / "paper-linear.toml", shared / "data" / "paper")
    assert kinds(quarter)["search"] == 4_200
    assert {s.key for s in quarter.setups} < {s.key for s in plan.setups}


@pytest.mark.parametrize("path", sorted(WORKFLOWS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_shipped_workflow_is_valid(path, shared):
    folder = shared / "data" / ("wide" if path.stem == "wide" else "paper")
    assert all(part.choices for part in read_workflow(path, folder).parts)


def test_lists_multiply_parts_override_and_no_cell_is_listed_twice(tmp_path):
    text = """
    runs = 3
    datasets = ["wine"]
    learners = ["nb", "ols", { learner = "svm", learner-options = [{ C = 1 }, { C = 10 }] }]
    [settings]
    preset = "paper"
    height = [2, 3]
    [[parts]]
    [[parts]]
    learners = ["nb"]
    settings = { height = 3, seed = 2 }
    """
    plan = plan_of(written(tmp_path, text))
    seeds = {
        (setup.columns["learner"], setup.columns["variant"], setup.settings.height): list(
            plan.tables.cells["seed"][plan.tables.cells["setup"] == number]
        )
        for number, setup in enumerate(plan.setups)
        if setup.kind == "search"
    }
    assert seeds == {("nb", "", 2): [0, 1, 2], ("nb", "", 3): [0, 1, 2, 3, 4]} | {
        ("svm", variant, height): [0, 1, 2] for variant in ("C=1", "C=10") for height in (2, 3)
    }
    assert kinds(plan)["baseline"] == 5 + 3 + 3


def test_a_key_follows_the_content_and_survives_new_settings(tmp_path):
    def keys(table):
        (tmp_path / "t.csv").write_text(table)
        text = 'datasets = [{ file = "t.csv", target = "y", task = "regression" }]\n'
        return plan_of(written(tmp_path, f'{text}settings = {{ preset = "paper" }}')).setups

    table = "y,a,b\n" + "".join(f"{n * n % 17},{n % 7},{n % 5}\n" for n in range(30))
    _, setup = keys(table)
    assert setup.key == "e6b3b643dbeb8e7cd8bea15da11eee63"
    assert keys(table.replace(",", ";"))[1].key == setup.key != keys(f"{table}1,2,3\n")[1].key

    @dataclass(frozen=True)
    class Later(Settings):
        novelty: int = 0

    assert replace(setup, settings=Later(**vars(setup.settings))).key == setup.key
    assert replace(setup, settings=Later(**vars(setup.settings), novelty=1)).key != setup.key


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("datasets", "datsets", "Did you mean 'datasets'?"),
        ("searches", "search", "Did you mean 'searches'?"),
        ("height", "hieght", "Did you mean 'height'?"),
        ("runs = 2", "folds = 3", "belongs under [settings]"),
        ("height", "runs", "above the line [settings]"),
        ('"random"', '"randon"', "Did you mean 'random'?"),
        ('"random"', '{ serch = "sgp" }', "Did you mean 'search'?"),
        ('"random"', "3", "must be a table"),
        ('"wine"', '{ name = "wine", traget = 1 }', "Did you mean 'target'?"),
        ('"wine"', '{ name = "wine", target = "alcohl" }', "Did you mean 'alcohol'?"),
        ('"wine"', '"concrete"', "fcs-hpc datasets fetch concrete"),
        ('"wine"', '"ecoli", "yacht"', "2 of 3 datasets are missing"),
        ('"wine"', '"mine.csv"', "There is no file"),
        ('"wine"', '"wine", { name = "wine", drop = 1 }', "Two datasets are called 'wine'"),
        ("runs = 2", "runs = 0", "runs must be a whole number"),
        ("runs = 2", 'learners = ["ols"]', "Regression needs numbers"),
        ("runs = 2", 'learners = ["smv"]', "Did you mean 'svm'?"),
        ("runs = 2", "learners = []", "is empty"),
        ("runs = 2", 'method = "synergi"', "Did you mean 'synergy'?"),
        ("runs = 2", "runs = = 2", "not valid TOML"),
        ("height = 2", "height = [2, 99]", "height must be a whole number"),
        ("height = 2", 'folds = "five"', "folds must be a whole number"),
        ("height = 2", "seed = 4294967295", "seed must be"),
        ("height = 2", 'preset = "x"', "not valid TOML"),
    ],
)
def test_a_bad_workflow_gets_one_message_and_no_folder(old, new, message, tmp_path, capsys):
    workflow = written(tmp_path, SMALL.replace(old, new))
    status, _, said = command(capsys, "grid", workflow, "--out", tmp_path / "out")
    assert (status, said.count("\n")) == (2, 1) and message in said and "study.toml" in said
    assert not (tmp_path / "out").exists()


def test_flags_override_the_site_file_and_the_file_the_drivers_job(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_PARTITION", "short")
    monkeypatch.setenv("SLURM_JOB_ACCOUNT", "mine")
    path = written(tmp_path, 'partition = "long"\ncores = 8\nmax-jobs = 3')
    site = read_site(path, {"cores": 2, "memory": None})
    assert (site.partition, site.account, site.cores, site.max_jobs) == ("long", "mine", 2, 3)
    for text, message in (("walltme = 5", "'walltime'"), ('memory = "lots"', "such as 4G")):
        with pytest.raises(ValueError, match=message):
            read_site(written(tmp_path, text), {})


def test_costly_cells_go_first_and_alone_and_cheap_ones_together(tmp_path):
    text = 'runs = 200\ndatasets = ["wine"]\nlearners = ["nb", "xgb"]\nsettings.preset = "paper"'
    plan = plan_of(written(tmp_path, text))
    backlog = Backlog(plan, plan.tables)
    seconds, bundles = backlog.costs.seconds()[plan.tables.cells["setup"]], []
    while backlog.waiting:
        bundles.append(backlog.take(workers=2))
    assert sorted(np.concatenate(bundles)) == list(range(800))
    assert all(len(rows) == 1 or seconds[rows].sum() <= BUNDLE_SECONDS for rows in bundles)
    searches = [rows for rows in bundles if backlog.cell(rows[0]).setup.kind == "search"]
    learners = [backlog.cell(rows[0]).settings.learner for rows in searches]
    assert learners[:200] == ["xgb"] * 200 and 0 < len(learners[200:]) < 10

    # Once measured, a cell that is slower than it looked moves to the front.
    backlog.close(slow := searches[-1][0], cpu_seconds=1000.0)
    backlog.put_back([searches[0][0], slow + 1])
    assert backlog.take(workers=2) == [slow + 1]


def test_a_dry_run_prints_cells_script_and_cost_and_writes_nothing(small, tmp_path, capsys):
    flags = ["--dry-run", "--partition", "long", "--walltime", "01:00:00", "--cores", 6]
    status, printed, _ = command(capsys, "grid", small[0], "--out", tmp_path / "out", *flags)
    assert status == 0 and not (tmp_path / "out").exists()
    assert "12 cells: 8 runs and 4 baselines. 12 to do, in about 0.000" in printed
    for part in ("#SBATCH -p long", "-t 01:00:00", "--cpus-per-task=6", "--tls-key", "random h=2"):
        assert part in printed
    assert "0 to do" in command(capsys, "grid", small[0], "--out", small[1], "--dry-run")[1]


def test_a_dry_run_counts_an_exhaustive_search_and_not_its_limit(tmp_path, capsys):
    text = 'datasets = ["diabetes"]\nsearches = ["terms", "anneal", "exhaustive"]\n'
    workflow = written(tmp_path, text + "settings = { height = 1, evaluations = 1_000 }")
    plan = plan_of(workflow)
    (small,) = (one for one in plan.setups if one.columns.get("search") == "exhaustive")
    large = replace(small.settings, evaluations=10**15)
    assert (
        search_seconds(load_dataset("diabetes", TableOptions(), drop_gaps=False), large)[0] < 10**4
    )
    status, printed, said = command(capsys, "grid", workflow, "--dry-run", "--quiet")
    assert status == 0 and "anneal" in printed and not said


def test_the_cost_of_a_search_for_terms_follows_its_islands_and_not_its_most_terms(tmp_path):
    text = 'datasets = ["diabetes"]\nsearches = [{}, { max_terms = 24 }, { islands = 61 }, "pca"]'
    plan = plan_of(written(tmp_path, text))
    _, usual, roomy, long, _ = forecast_of(plan.tables).seconds()
    assert roomy == pytest.approx(usual, rel=0.05) and long == pytest.approx(11 * usual, rel=0.05)
    assert plan.setups[-1].settings.features == 2


def test_a_raced_cell_is_expected_to_cost_less(tmp_path):
    text = """
    datasets = ["diabetes"]
    searches = [{ search = "gomea-rt" }, { search = "gomea-rt", race = true }]
    settings = { preset = "paper", learner = "rf" }
    """
    plan = plan_of(written(tmp_path, text))
    seconds = forecast_of(plan.tables).seconds()
    exact, raced = seconds[[setup.kind == "search" for setup in plan.setups]]
    assert 2 < exact / raced < 8


def test_init_writes_the_shipped_files_and_keeps_the_users(tmp_path, capsys):
    assert command(capsys, "init", tmp_path)[0] == 0
    for name in ("slurm/grid.sh", "slurm/run.sh", "slurm/environment.sh", "workflows/paper.toml"):
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
    site = written(tmp_path / "slurm", "cores = 48", "site.toml")
    status, printed, said = command(capsys, "init", tmp_path)
    assert (status, printed, site.read_text()) == (0, "", "cores = 48") and "site.toml" in said


def test_iris_is_the_bundled_table_unless_the_studys_is_at_hand(tmp_path):
    workflow, warnings = written(tmp_path, 'datasets = ["iris"]'), []
    assert (
        plan_of(workflow).setups[0].data.digest
        == load_dataset("iris", TableOptions(), drop_gaps=False).digest()
    )
    paper = written(tmp_path, 'datasets = ["iris"]\nsettings = { preset = "paper" }', "paper.toml")
    make_plan(read_workflow(paper), warnings.append)
    assert len(warnings) == 1 and "datasets fetch iris" in warnings[0]
    read_bundled("iris")[::2].to_csv(tmp_path / "iris.csv", index=False)
    assert plan_of(workflow, tmp_path).setups[0].data.rows == 75
