"""`apply` gives the same output and warnings whether it takes a file whole or in pieces."""

import csv
import gzip
import io
import os
import re
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from fcs_hpc.cli.main import main
from fcs_hpc.reading import files
from fcs_hpc.table.new_rows import NewRows
from tests.table.sample import text

NAMES = ["note", "a", "b", "site", "y"]


def rows(count, spread=1.0, note=lambda row: f"n{row % 7}"):
    rng = np.random.default_rng(count)
    a, b = (2 + spread * rng.uniform(-1, 1, (2, count))).round(4).tolist()
    sites = rng.choice(["north", "south"], count).tolist()
    return [
        [note(row), a[row], None if row % 97 == 96 else b[row], site, a[row] / b[row] + len(site)]
        for row, site in enumerate(sites)
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streaming")
    (folder / "train.csv").write_text(text(rows(60), NAMES))
    flags = ["--fix", "a / b", "--fix", '[site == "north"]', "--features", "2", "--quiet"]
    flags += ["--test-size", "0.2"]
    assert main(["run", str(folder / "train.csv"), *flags, "--out", str(folder / "run.h5")]) == 0
    return folder / "run.h5"


@pytest.fixture
def apply(run, tmp_path, capsys):
    def apply(content, *flags, status=0):
        (tmp_path / "new").write_bytes(content.encode() if isinstance(content, str) else content)
        capsys.readouterr()
        assert main(["apply", str(run), str(tmp_path / "new"), *flags]) == status
        out, said = capsys.readouterr()
        return out, sorted(re.sub(r"(?m)^\d{4}-\S+ \S+  ", "", said).splitlines())

    return apply


@pytest.fixture
def in_pieces(monkeypatch):
    def shrink(size=3001):
        monkeypatch.setattr(files, "PIECE_BYTES", size)
        monkeypatch.setattr(files, "FEWEST_LINES", 40)

    return shrink


def late(cell):
    return rows(400, 1.1, lambda row: cell if row > 250 else "n")


def with_comma(value):
    return str(value).replace(".", ",")


NEW = rows(400, 1.1)
FILES = {
    "clean": text(NEW, NAMES),
    "CRLF, a title and a footer": f"Title\n{text(NEW, NAMES)}Total,1,2,,3\n".replace("\n", "\r\n"),
    "CR": text(NEW, NAMES, lineterminator="\r"),
    "gzip": gzip.compress(text(NEW, NAMES).encode()),
    "UTF-16": text(NEW, NAMES, "\t").encode("utf-16"),
    "decimal commas": text(NEW, NAMES, ";", with_comma),
    "spaces": text(NEW, NAMES, " ", gap="NA"),
    "cells of many lines": text(rows(400, 1.1, lambda row: "one\ntwo\nthree" * (row % 9)), NAMES),
    "a late accent": text(late("Zürich"), NAMES).encode("cp1252"),
    "late UTF-8": text(late("温度" * 20), NAMES),
    "a late formula": text(late("=1+1"), NAMES),
    "a late total that is a row": text(late("Total")[:-40] + NEW[-40:], NAMES),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_pieces_give_what_the_whole_gives(apply, in_pieces, monkeypatch, content):
    with monkeypatch.context() as patch:
        patch.setattr(NewRows, "lines", lambda *_: None)
        out, said = apply(content, "--extrapolate")
    in_pieces(3004)
    streamed = apply(content, "--extrapolate")
    assert streamed == (out, said)
    assert any("Outside the training range" in line for line in said)
    frame = pd.read_csv(io.StringIO(out)).dropna(subset="b")
    assert len(frame) == 396
    assert np.allclose(frame["f1"], frame["a"] / frame["b"])


def test_a_late_fault_names_its_row_and_leaves_no_file(apply, in_pieces, tmp_path):
    in_pieces()
    faulty = [*NEW[:333], ["n", "high", 1, "north", 1], *NEW[333:]]
    _, said = apply(text(faulty, NAMES), "--out", str(tmp_path / "out.csv"), status=2)
    assert "data row 334 holds 'high'" in said[-1]
    _, said = apply(text([*NEW[:333], [1, 2], *NEW[333:]], NAMES), status=2)
    assert "Line 335 has 2 cells" in said[-1]
    assert os.listdir(tmp_path) == ["new"]


def test_only_predictions(apply):
    full, alone = (apply(FILES["clean"], *flags)[0] for flags in ([], ["--only-predictions"]))
    assert [row[5:] for row in csv.reader(io.StringIO(full))] == [*csv.reader(io.StringIO(alone))]
    assert alone.startswith("f1,f2,prediction,caution\n")


@pytest.mark.parametrize("size", [3001, 10**6])
def test_a_pipe(apply, run, in_pieces, tmp_path, capsys, size):
    expected = apply(FILES["clean"])[0]
    in_pieces(size)
    os.mkfifo(pipe := tmp_path / "pipe")
    (writer := threading.Thread(target=pipe.write_text, args=[FILES["clean"]])).start()
    assert main(["apply", str(run), str(pipe)]) == 0
    writer.join()
    assert capsys.readouterr().out == expected


def test_memory_does_not_grow_and_progress_shows(run, in_pieces, tmp_path, capsys, monkeypatch):
    in_pieces(30_000)
    monkeypatch.setattr("fcs_hpc.cli.console.FIRST_LINE_SECONDS", 0)
    peaks = []
    for copies in (10, 10, 40):
        (new := tmp_path / "new.csv").write_text(text(NEW * copies, NAMES))
        tracemalloc.start()
        assert main(["apply", str(run), str(new), "--out", f"{new}.csv", "--overwrite"]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
    assert re.search(r"\d+%  [\d,]+ rows", capsys.readouterr().err)


def test_columns_that_a_libsvm_file_leaves_out_are_zero(tmp_path, capsys):
    X = np.random.default_rng(0).uniform(1, 2, (30, 3))
    dump_svmlight_file(X, X[:, 0] + X[:, 2], str(tmp_path / "train"), zero_based=False)
    (tmp_path / "new").write_text("0 1:1.5\n0 1:1.25 2:1\n")
    flags = ["--fix", "x1 + x3", "--features", "1", "--out", str(tmp_path / "run.h5")]
    assert main(["run", str(tmp_path / "train"), *flags]) == 0
    capsys.readouterr()
    assert main(["apply", str(tmp_path / "run.h5"), str(tmp_path / "new"), "--extrapolate"]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["f1"].tolist() == [1.5, 1.25]
