import random
import shutil
import threading

import h5py
import numpy as np
import pytest

import fcs_hpc
from fcs_hpc.grid.progress import Heartbeat
from fcs_hpc.store import folder as folders
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.hdf5 import SPARE_MARK
from fcs_hpc.store.records import one_cell, score_rows
from fcs_hpc.store.study import Study
from fcs_hpc.store.tables import merge
from tests.grid.common import (
    SMALL,
    assert_same_results,
    command,
    compute,
    never_damaged,
    plan_of,
    written,
)


def test_a_finished_grid_is_one_file_that_h5py_reads_as_documented(small):
    assert [path.name for path in small[1].iterdir()] == ["results.h5"]
    with h5py.File(small[1] / "results.h5") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("fcs-hpc study", 2)
        features = file["features"][:]
        cells = file["cells"][:][features["cell"]]
        setups = file["setups"][:][cells["setup"]]
    searched, results = features["k"] > 0, fcs_hpc.load_results(small[1] / "results.h5")
    assert len(results) == 16
    for rows, name in ((setups, "dataset"), (setups, "search"), (features, "formula")):
        assert [text.decode() for text in rows[name][searched]] == results[name].tolist()
    assert cells["seed"][searched].tolist() == results["seed"].tolist()
    assert features["test_score"][searched].tolist() == results["test_score"].tolist()


def test_merging_in_any_order_and_grouping_keeps_each_cells_best_outcome(small):
    plan, rng = plan_of(small[0]), random.Random(0)
    for _ in range(30):
        shards, expected = [], {}
        for when in range(rng.randrange(25)):
            setup, seed, done = rng.choice(plan.setups), rng.randrange(3), rng.random() < 0.5
            outcome = score_rows({1: (when, when), 2: (when, when)}) if done else f"error {when}"
            shards.append(one_cell(setup.row, seed, outcome, 1.0))
            shards[-1].cells["finished_at"] = when
            if not isinstance(expected.get((setup.key, seed)), list):
                expected[setup.key, seed] = [when, when] if done else outcome
        rng.shuffle(shards)
        cut = rng.randint(0, len(shards))
        merged = merge([merge(shards[:cut]), *shards[cut:], *shards[:2]], plan.tables)
        found = {
            (merged.setups["key"][cell["setup"]].decode(), cell["seed"]): cell["error"].decode()
            or merged.features["test_score"][merged.features["cell"] == row].tolist()
            for row, cell in enumerate(merged.cells)
            if cell["status"] != b"left"
        }
        assert found == {k: v for k, v in expected.items() if k[1] < 2 or isinstance(v, list)}
        assert np.array_equal(merged.cells["current"], merged.cells["seed"] < 2)
        assert np.array_equal(merged.cells["setup"][:12], plan.tables.cells["setup"])


def test_a_reader_never_misses_a_cell_while_shards_are_merged(small, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_SHARDS", 2)
    monkeypatch.setattr(folders, "SHARDS_LEFT_ALONE", 1)
    folder = compute(small[0], tmp_path / "out", finish=False)
    plan = plan_of(small[0]).tables

    def churn():
        for _ in range(10):
            for path in folder.shard_paths():
                folder.add_shard(folders.read_tables(path))
            folder.compact()
            assert len(folder.shard_paths()) == 2
        folder.finish(plan, never_damaged)

    writer = threading.Thread(target=churn)
    writer.start()
    while writer.is_alive():
        cells = folder.read("cells", never_damaged).cells
        assert cells["status"].tolist() == [b"done"] * 12
    assert [path.name for path in folder.path.iterdir()] == ["results.h5"]
    assert_same_results(folder.path, small[1])


def test_any_damage_to_a_shard_is_noticed_and_costs_only_its_cells(small, tmp_path):
    folder, rng = compute(small[0], tmp_path / "out", most=3, finish=False), random.Random(0)
    shard = folder.shard_paths()[0]
    content = shard.read_bytes()
    for place in [0, len(content) - 1, *rng.sample(range(len(content)), 10)]:
        flipped = content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
        for damaged in (flipped, content[:place]):
            shard.write_bytes(damaged)
            study = Study(folder.path)
            assert (study.cells["status"] == "done").sum() == 2 and shard.name in study.problems[0]
    with pytest.warns(UserWarning, match="damaged"):
        fcs_hpc.load_results(folder.path)


def flipped(content, *places):
    damaged = bytearray(content)
    for place in places:
        damaged[place] ^= 1 << place % 8
    return damaged


def test_a_flipped_bit_anywhere_in_the_results_costs_nothing(small, tmp_path):
    results, intact = Folder(tmp_path).results, Folder(small[1]).results.read_bytes()
    first, whole = intact.find(SPARE_MARK), fcs_hpc.load_results(small[1])
    # Besides a sample, the bytes of both checksums and of the marks before and after them.
    for place in [*range(0, len(intact), len(intact) // 8), first - 40, first - 1, first, -40, -1]:
        results.write_bytes(flipped(intact, place))
        with pytest.warns(UserWarning, match="12 intact cells|checksum is gone"):
            assert fcs_hpc.load_results(results).equals(whole), place


def test_a_study_with_much_damage_keeps_its_intact_cells_and_redoes_the_rest(
    small, tmp_path, capsys
):
    results, intact = Folder(tmp_path).results, Folder(small[1]).results.read_bytes()
    results.write_bytes(bytes(9000) + flipped(intact, intact.rfind(SPARE_MARK) + 99)[9000:])
    with pytest.warns(UserWarning, match="11 intact cells"):
        before = Study(tmp_path).cells["finished_at"]
    status, _, said = command(capsys, "grid", small[0], "--out", tmp_path, "--workers", 1)
    assert status == 0 and "results.h5.damaged" in said and "1 of 12 cells to do" in said
    assert set(before) < set(Study(tmp_path).cells["finished_at"])
    assert_same_results(tmp_path, small[1])


@pytest.mark.parametrize(
    "damage", [lambda b: b[:9000], lambda b: b[:99] + b[99:-99].replace(b"\0", b"x") + b[-99:]]
)
def test_a_results_file_beyond_repair_is_refused_and_left_alone(damage, small, tmp_path, capsys):
    results = Folder(tmp_path).results
    results.write_bytes(content := damage(Folder(small[1]).results.read_bytes()))
    for arguments in (["show", tmp_path], ["grid", small[0], "--out", tmp_path]):
        status, _, said = command(capsys, *arguments)
        assert status == 2 and "results.h5 is damaged" in said
    assert results.read_bytes() == content


def test_cells_that_a_workflow_drops_are_kept_and_come_back(small, tmp_path, capsys):
    out = shutil.copytree(small[1], tmp_path / "out")
    fewer = written(tmp_path, SMALL.replace("runs = 2", "runs = 1"))
    assert command(capsys, "grid", fewer, "--out", out)[0] == 0
    assert set(fcs_hpc.load_results(out)["seed"]) == {0}
    assert "6 more are kept" in command(capsys, "show", out)[1]
    status, _, said = command(capsys, "grid", small[0], "--out", out)
    assert status == 0 and "to do" not in said
    assert fcs_hpc.load_results(out).equals(fcs_hpc.load_results(small[1]))
    assert "finished already" in command(capsys, "grid", small[0], "--out", out)[2]


def test_show_gives_the_state_scores_and_formulas_of_a_running_study(small, tmp_path, capsys):
    folder = compute(small[0], tmp_path / "out", most=0, finish=False)
    assert "0 done, 0 failed, 12 left" in command(capsys, "show", folder.path)[1]
    compute(small[0], folder.path, most=6, finish=False)
    assert "No driver is running" in command(capsys, "show", folder.path)[1]
    Heartbeat(folder).beat(3)
    status, printed, _ = command(capsys, "show", folder.path, "--search", "random")
    assert status == 0 and "6 done, 0 failed, 6 left" in printed and "present 3 workers" in printed
    runs = fcs_hpc.load_results(small[1]).query("dataset == 'wine' and search == 'random'")
    ends = runs[runs["k"] == 2]
    medians = ends[["train_score", "test_score", "baseline_test_score"]].median()
    assert printed.splitlines()[3].split()[-3:] == [f"{score:.3f}" for score in medians]
    best = ends.loc[ends["cv_error"].idxmin(), "seed"]
    for k, formula in enumerate(runs[runs["seed"] == best]["formula"], 1):
        assert f"f{k} = {formula}\n" in printed
    assert "gomea-rt" not in printed
    assert "f2 =" not in command(capsys, "show", folder.path, "--features", 1)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dataset", "wien"], "Did you mean 'wine'?"),
        (["--dataset", "wine", "--learner", "ols"], "No cell passes"),
        (["--features", 0], "whole number"),
    ],
)
def test_show_explains_a_bad_filter(arguments, message, small, capsys):
    status, _, said = command(capsys, "show", small[1], *arguments)
    assert status == 2 and message in said


def test_what_is_no_study_is_named(small, tmp_path):
    for path, message in ((tmp_path, "no study"), (tmp_path / "x", "no file"), (small[0], "not a")):
        with pytest.raises(fcs_hpc.InputError, match=message):
            fcs_hpc.load_results(path)
