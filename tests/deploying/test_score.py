"""`score` and `--cutoff`, against scikit-learn and statsmodels on what `apply` writes."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import logit
from sklearn import metrics
from sklearn.calibration import calibration_curve

from fcs_hpc.assessment.cutoffs import Risks
from fcs_hpc.store.run_file import read_run
from tests.deploying.conftest import KINDS
from tests.outputs.common import by_c, by_libreoffice, by_sqlite
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("deploying")


@pytest.fixture
def both(clinic, command):
    """What `score` and `apply` say of the later rows."""

    def run(kind, *flags, applying=(), scoring=(), path=clinic.path):
        result = clinic.run(kind)
        command("show", result)
        found = json.loads(command("score", result, path, "--json", *flags, *scoring).out)
        return found, pd.read_csv(
            io.StringIO(command("apply", result, path, *flags, *applying).out)
        )

    return run


def slope(y, raw, family, **more):
    return sm.GLM(np.asarray(y, float), sm.add_constant(np.asarray(raw)), family, **more).fit()


def test_a_yes_no_model(both):
    found, rows = both("yes/no", applying=["--probabilities"], scoring=["--by", "sex"])
    for own, part in [(found, rows), *((found["by"][k], v) for k, v in rows.groupby("sex"))]:
        y, p = part["state"] == "dead", part["probability_dead"]
        assert own["rows"] == len(part) and own["auc"] == approx(metrics.roc_auc_score(y, p))
        assert own["log_loss"] == approx(metrics.log_loss(y, p))
        assert own["brier"] == approx(metrics.brier_score_loss(y, p))
        refit = slope(y, logit(p), sm.families.Binomial())
        assert own["calibration_slope"] == approx(refit.params[1], rel=1e-4)
    y, p = rows["state"] == "dead", rows["probability_dead"]
    curve = pd.DataFrame(found["calibration"])[["observed", "predicted"]].to_numpy().T
    assert curve == approx(np.array(calibration_curve(y, p, n_bins=10, strategy="quantile")))
    assert [one["column"] for one in found["moved"]] == ["age"]


@pytest.mark.parametrize(
    ("kind", "label"), [("yes/no", "dead"), ("forest", "dead"), ("first is rare", "bad")]
)
def test_a_cutoff(both, kind, label):
    found, rows = both(kind, "--cutoff", 0.1, applying=["--probabilities"])
    y, flagged = rows[KINDS[kind][0]] == label, rows["prediction"] == label
    assert flagged.equals(rows[f"probability_{label}"] >= 0.1) and 0.2 < flagged.mean() < 0.9
    (npv, ppv), (specificity, recall), *_ = metrics.precision_recall_fscore_support(y, flagged)
    expected = {"sensitivity": recall, "specificity": specificity, "ppv": ppv, "npv": npv}
    for own in (found, found["cutoffs"][0]):
        assert {key: own[key] for key in expected} == approx(expected)
    assert found["accuracy"] == approx((y == flagged).mean())


def test_a_few_events_that_are_all_caught_prove_little(both, clinic, tmp_path):
    rows = clinic.later.sort_values(["state", "age"])
    pd.concat([rows[:200], rows[-4:]]).to_csv(path := tmp_path / "new.csv", index=False)
    found = both("yes/no", "--cutoff", 0.01, path=path)[0]
    wilson = sm.stats.proportion_confint(4, 4, 0.1, "wilson")
    assert found["intervals"]["sensitivity"] == approx(wilson, abs=0.03)


def test_the_interval_of_an_auc_is_about_as_wide_as_delongs(both):
    found, rows = both("yes/no", applying=["--probabilities"])
    p, y = rows["probability_dead"].to_numpy(), rows["state"] == "dead"
    wins = (np.sign(p[y][:, None] - p[~y]) + 1) / 2
    error = np.sqrt(sum(wins.mean(k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1)))
    assert np.ptp(found["intervals"]["auc"]) == approx(2 * 1.645 * error, rel=0.25)


def test_rows_without_an_event_do_not_prove_that_there_is_no_risk(both, clinic, tmp_path):
    clinic.later.query("state == 'alive'")[:40].to_csv(path := tmp_path / "new.csv", index=False)
    found = both("yes/no", path=path)[0]
    wilson = sm.stats.proportion_confint(0, 40, 0.1, "wilson")
    assert found["auc"] is None and found["intervals"]["observed"] == approx(wilson, abs=0.01)


def test_quarters_of_large_numbers_stay_apart(both, clinic, tmp_path):
    clinic.later[:20].assign(day=20240101 + np.arange(20)).to_csv("new.csv", index=False)
    found = both("ols", scoring=["--by", "day"], path="new.csv")[0]["by"]
    assert [*found] == [f"{day} to {day + 4}" for day in range(20240101, 20240121, 5)]


def test_a_link_that_the_run_chose_refuses_no_target(clinic, command):
    rows = clinic.train[["dose"]].assign(cost=np.exp(2 * clinic.train["dose"]))
    rows["cost"] *= np.random.default_rng(0).gamma(20, 0.05, len(rows))
    rows.to_csv("train.csv", index=False)
    assert "exp(" in command("run", "train.csv", "--out", "run.h5").out
    rows.loc[0, "cost"] = -5
    rows.to_csv("new.csv", index=False)
    scored = command("score", "run.h5", "new.csv", "--json")
    predicted = pd.read_csv(io.StringIO(command("apply", "run.h5", "new.csv").out))["prediction"]
    found = json.loads(scored.out)
    assert found["score"] == approx(metrics.r2_score(rows["cost"], predicted))
    assert found["calibration_slope"] == approx(np.polyfit(predicted, rows["cost"], 1)[0])
    assert "squared errors" in scored.err


def test_every_export_takes_a_cutoff(clinic, command, tmp_path):
    rows, books, expected = clinic.later[:40], {}, []
    for kind in ("yes/no", "first is rare"):
        result = clinic.run(kind)
        command("show", result)
        applied = command("apply", result, clinic.path, "--cutoff", 0.1).out
        expected.append(pd.read_csv(io.StringIO(applied))["prediction"][:40].tolist())
        export = ["export", result, "--cutoff", 0.1, "--format"]
        exec(command(*export, "python").out, module := {})
        assert module["predict"](rows).tolist() == expected[-1]
        assert by_sqlite(command(*export, "sql").out, rows, object)[:, 3].tolist() == expected[-1]
        assert by_c(command(*export, "c").out, rows, tmp_path, "predict").tolist() == expected[-1]
        command(*export, "excel", "--rows", 40, "--out", book := tmp_path / f"{len(books)}.xlsx")
        books[book] = rows
    assert [one["prediction"].tolist() for one in by_libreoffice(books, tmp_path)] == expected


def test_numbers_rates_and_quantiles(both):
    found, rows = both("ols")
    y, predicted = rows["level"], rows["prediction"]
    assert found["score"] == approx(metrics.r2_score(y, predicted))
    assert found["rmse"] == approx(metrics.root_mean_squared_error(y, predicted))
    refit = slope(y, predicted, sm.families.Gaussian())
    assert found["calibration_slope"] == approx(refit.params[1])
    width = np.ptp(found["intervals"]["calibration_slope"])
    assert width == approx(np.ptp(refit.conf_int(0.1)[1]), rel=0.3)
    assert both("scoring")[0]["score"] == approx(-metrics.mean_absolute_error(y, predicted))
    found, rows = both("quantile")
    assert found["score"] == approx(
        metrics.d2_pinball_score(y, rows["prediction"], alpha=0.8), 1e-3
    )
    assert found["coverage"] == approx((y <= rows["prediction"]).mean())
    found, rows = both("exposure")
    years = rows["years"].to_numpy()
    raw = np.log(rows["prediction"] / years)
    refit = slope(rows["claims"], raw, sm.families.Poisson(), exposure=years)
    assert found["calibration_slope"] == approx(refit.params[1], rel=1e-5)
    assert found["observed"] == approx(rows["claims"].sum() / years.sum())
    found, rows = both("trials")
    counts = np.column_stack([rows["hits"], rows["shots"] - rows["hits"]])
    refit = slope(counts, logit(rows["prediction"]), sm.families.Binomial())
    assert found["calibration_slope"] == approx(refit.params[1], rel=1e-5)


@pytest.mark.parametrize("kind", ["classes", "ordinal"])
def test_several_classes(both, kind):
    found, rows = both(kind, applying=["--probabilities"])
    y, shares = rows["grade"], rows.filter(like="probability_")
    assert found["log_loss"] == approx(metrics.log_loss(y, shares))
    assert found["auc"] == approx(metrics.roc_auc_score(y, shares, multi_class="ovr"))
    assert found["observed"] == approx(metrics.accuracy_score(y, rows["prediction"]))


def test_survival(both):
    found, rows = both("survival", "--at", 60)
    days, died, raw = rows[["days", "died", "prediction"]].to_numpy().T
    pairs = (days[:, None] < days) | ((days[:, None] == days) & (died == 0))
    order = np.sign(raw[:, None] - raw)[pairs & (died[:, None] == 1)]
    assert found["score"] == approx((order.mean() + 1) / 2)
    refit = sm.PHReg(days, raw[:, None], died, ties="efron").fit()
    assert found["calibration_slope"] == approx(refit.params[0], rel=1e-5)
    curve = sm.SurvfuncRight(days, died)
    assert found["observed"] == approx(1 - curve.surv_prob[curve.surv_times <= 60][-1])
    assert found["predicted"] == approx(rows["risk_by_60"].mean())


def test_weights_gaps_other_spellings_and_moved_categories(both, clinic, tmp_path):
    rows = clinic.later.assign(state=clinic.later["state"].str.upper())
    rows.loc[:9, "state"], rows.loc[:150, "site"] = "", "north"
    rows.to_csv(path := tmp_path / "new.csv", index=False)
    flags = {"applying": ["--probabilities"], "path": path}
    found, rows = both("yes/no", scoring=["--weights", "shots", "--by", "age"], **flags)
    y, p, weights = rows["state"][10:] == "DEAD", rows["probability_dead"][10:], rows["shots"][10:]
    assert found["auc"] == approx(metrics.roc_auc_score(y, p, sample_weight=weights))
    assert len(found["by"]) == 4 and sum(one["rows"] for one in found["by"].values()) == len(y)
    assert found["moved"][0]["input"] == '[site == "north"]'
    counted = both("yes/no", scoring=["--frequency", "shots"], **flags)[0]
    assert counted["rows"] == weights.sum() and counted["auc"] == approx(found["auc"])


def test_copies_in_groups_do_not_narrow_an_interval(both, clinic, tmp_path):
    pd.concat([clinic.later] * 4).to_csv(path := tmp_path / "new.csv", index_label="id")
    grouped = both("ols", scoring=["--groups", "id"], path=path)[0]
    assert grouped["intervals"]["rmse"] == approx(both("ols")[0]["intervals"]["rmse"])


@pytest.mark.parametrize("kind", ["yes/no", "svm", "survival", "exposure"])
def test_the_page_keeps_text_as_text(clinic, command, tmp_path, kind):
    rows = clinic.later.assign(ward=["<script>", *["b"] * (len(clinic.later) - 1)])
    rows.to_csv("new.csv", index=False)
    said = command("score", clinic.run(kind), "new.csv", "--by", "ward", "--report", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<script>" in said.out and "&lt;script&gt;" in page and "<img" in page
    assert ("decision curve" in page) == (kind == "yes/no") and "Warning: R" not in said.err


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests" / "stored").glob("*/*[se].h5")), ids=lambda path: path.stem
)
def test_results_of_earlier_releases(command, path):
    result, table = read_run(path), path.with_name("mixed.csv")
    found = json.loads(command("score", path, table, "--json").out)
    rows = pd.read_csv(io.StringIO(command("apply", path, table).out))
    true, predicted = rows[[result.target_name, "prediction"]].dropna().T.to_numpy()
    if result.labels:
        assert found["accuracy"] == approx(np.mean(true == predicted))
    elif path.stem == "hazards":
        event, time, risk = rows[["smoker", "amount", "prediction"]].dropna().T.to_numpy()
        event = event == "yes"
        is_pair = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
        agrees = (risk[:, None] > risk) + (risk[:, None] == risk) / 2
        assert found["score"] == approx(agrees[is_pair].mean())
    else:
        size = rows["share"].str.rstrip("%").astype(float) if path.stem == "rates" else 1 + 0 * true
        rates = metrics.r2_score(true / size, predicted / size, sample_weight=size)
        assert found["score"] == approx(rates)


@pytest.mark.parametrize(
    ("kind", "change", "flags", "said"),
    [
        ("yes/no", {"state": "gone"}, [], "data row 1 has 'gone'"),
        ("yes/no", {"state": ""}, [], "No row has a value"),
        ("yes/no", {}, ["--target", "fate"], "no column 'fate'"),
        ("yes/no", {}, ["--by", "wrd"], "no column 'wrd'"),
        ("yes/no", {}, ["--cutoff", "5"], "between 0 and 1"),
        ("yes/no", {}, ["--at", "5"], "survival"),
        ("ols", {}, ["--event", "died"], "had no --event"),
        ("svm", {}, ["--cutoff", "0.1"], "two classes"),
        ("classes", {}, ["--cutoff", "0.1"], "two classes"),
        ("ols", {"level": "high"}, [], "held numbers"),
        ("exposure", {"years": -1}, [], "negative"),
    ],
)
def test_bad_input(clinic, command, kind, change, flags, said):
    command("show", clinic.run(kind))
    clinic.later.assign(**change).to_csv("new.csv", index=False)
    assert said in command("score", clinic.run(kind), "new.csv", *flags, status=2).err


def test_a_run_on_a_rare_outcome_shows_cutoffs_and_a_decision_curve(clinic, command, tmp_path):
    assert "sensitivity" in command("show", clinic.run("yes/no")).out
    assert "sensitivity" not in command("show", clinic.run("classes")).out
    risks = Risks.if_rare(read_run(clinic.run("yes/no")))
    _, fp, _, tp = metrics.confusion_matrix(risks.happened, risks.probabilities >= 0.2).ravel()
    assert risks.net_benefit(0.2) == approx((tp - fp / 4) / len(risks.happened))
    command("report", clinic.run("yes/no"), "--out", "page.html")
    assert "decision curve" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(("kind", "name"), [("yes/no", "odds"), ("exposure", "rate")])
def test_the_table_of_terms_has_ratios(clinic, command, kind, name):
    lines = command("show", clinic.run(kind)).out.splitlines()
    at = next(at for at, line in enumerate(lines) if f"{name} ratio" in line)
    _, _, coefficient, error, ratio, lower, *_ = lines[at + 2].split()
    expected = np.exp([float(coefficient), float(coefficient) - 1.96 * float(error)])
    assert [float(ratio), float(lower)] == approx(expected, rel=0.06)
    found = read_run(clinic.run(kind)).summary()
    first, own = found[f"{name}_ratios"][0], found["constants"][1]
    assert [one["term"] for one in found[f"{name}_ratios"]] == found["formulas"]
    expected = np.exp(own["value"] + own["standard_error"] * np.array([0, -1.96, 1.96]))
    assert [first["ratio"], first["lower"], first["upper"]] == approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", ["classes", "ols"])
def test_other_models_have_no_ratios(clinic, command, kind):
    command("show", result := clinic.run(kind))
    assert "ratio" not in command("show", result).out + " ".join(read_run(result).summary())
