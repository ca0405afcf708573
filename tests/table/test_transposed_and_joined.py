"""--transpose and --target-file."""

import io

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.errors import InputError
from tests.table.sample import cells, text

SAMPLES = [f"GSM{number}" for number in range(12)]
GENES = ["TP53", "7157", "MYC"]
VALUES = np.random.default_rng(0).normal(size=(12, 3)).round(2)
CLASSES = ["ill", "well", "well"] * 4
BY_GENE = [[gene, *values] for gene, values in zip(GENES, VALUES.T.tolist(), strict=True)]
CLASS_ROW = ["class", *CLASSES]
LABELS = [[sample, label] for sample, label in zip(SAMPLES, CLASSES, strict=True)][::-1]


def assert_is_study(dataset):
    assert (list(dataset.features.columns), cells(dataset.features)) == (GENES, VALUES.tolist())
    assert [dataset.labels[int(code)] for code in dataset.target] == CLASSES
    assert not dataset.warnings


LAYOUTS = {
    "classes last": text([*BY_GENE, CLASS_ROW], ["gene", *SAMPLES]),
    "classes first": text([CLASS_ROW, *BY_GENE], ["gene", *SAMPLES], "\t"),
    "as R writes it": text([CLASS_ROW, *BY_GENE], SAMPLES, " "),
    "numbered samples": text([*BY_GENE, CLASS_ROW], ["", *range(12)]),
    "with titles": f"!Series\n# log2\n{text([*BY_GENE, CLASS_ROW], ['ID', *SAMPLES])}!end\n",
    "parquet": pd.DataFrame([*BY_GENE, CLASS_ROW], columns=["", *SAMPLES]).astype(str).to_parquet(),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_a_target_that_names_a_row_is_read_by_the_advice(load, content):
    with pytest.raises(InputError, match=r"'class' names a row.*--transpose"):
        load(content, target="class")
    assert_is_study(load(content, target="class", transpose=True))


def test_without_names(load, read):
    assert_is_study(load(text([CLASS_ROW, *BY_GENE], None), target="class", transpose=True))
    np.save(out := io.BytesIO(), VALUES.T)
    for content in (text(VALUES.T.tolist(), None), out.getvalue()):
        assert cells(read(content, transpose=True)) == VALUES.tolist()


def test_units_and_totals_are_no_variables(read):
    rows = [["", *["TPM"] * 12], *BY_GENE, ["Total", *VALUES.sum(axis=1).tolist()]]
    frame = read(text(rows, ["gene", *SAMPLES]), transpose=True)
    assert list(frame.columns) == ["sample", *GENES]
    assert frame.attrs["warnings"] == (
        "Skipped 1 line from line 6 on, as totals or footnotes: 'Total'.",
    )


def test_the_samples_may_be_the_last_column_of_the_labels(load, labels):
    file = labels([row[::-1] for row in LABELS], ["class", "sample"])
    assert_is_study(load(text(BY_GENE, ["gene", *SAMPLES]), target_file=file, transpose=True))


def test_a_short_line(read):
    content = text([BY_GENE[0], BY_GENE[1][:5], BY_GENE[2]], ["gene", *SAMPLES])
    with pytest.raises(InputError, match="--skip 3"):
        read(content, transpose=True)
    assert list(read(content, transpose=True, skip=3).columns) == ["sample", "TP53", "MYC"]


@pytest.fixture
def labels(write):
    return lambda *table: str(write(text(*table), "labels.csv"))


@pytest.mark.parametrize("names", [["id", "class"], ["", "class"], None])
def test_targets_are_joined_by_name_and_not_by_order(load, labels, names):
    content, file = text(BY_GENE, ["gene", *SAMPLES]), labels([*LABELS, ["other", "ill"]], names)
    with pytest.raises(InputError, match="Add --transpose"):
        load(content, target_file=file)
    assert_is_study(load(content, target_file=file, transpose=True))


def test_a_column_that_both_files_have_names_the_samples(load, labels):
    rows = [[*values, 100 + row] for row, values in enumerate(VALUES.tolist())]
    known = [[11 - row, 100 + row, label, row // 2] for row, label in enumerate(CLASSES)]
    file = labels(known[::-1], ["", "id", "class", "patient"])
    dataset = load(text(rows, [*GENES, "id"]), target_file=file, target="class", groups="patient")
    assert_is_study(dataset)
    assert dataset.groups.tolist() == [row // 2 for row in range(12)]


def test_samples_that_are_absent_doubled_or_spelt_otherwise(load, labels):
    def joined(rows, **options):
        file = labels(rows, ["id", "class"])
        return load(text(BY_GENE, ["", *SAMPLES]), target_file=file, transpose=True, **options)

    dataset = joined(LABELS[1:])
    assert dataset.source_rows.tolist() == list(range(11))
    assert "lacks 1 sample: 'GSM11'" in dataset.warnings[0]
    assert_is_study(joined(LABELS + LABELS))
    with pytest.raises(InputError, match="'GSM0' twice"):
        joined([*LABELS, ["GSM0", "well"]])
    with pytest.raises(InputError, match=r"'GSM0'.*'gsm11'"):
        joined([[sample.lower(), label] for sample, label in LABELS])
    with pytest.raises(InputError, match="Did you mean 'class'"):
        joined(LABELS, target="klass")


def test_a_typed_target_file_keeps_its_labels_and_numbers(load, tmp_path):
    known = pd.DataFrame({"id": SAMPLES, "dose": np.arange(12) + 1.234, "state": [1, 2, 2] * 4})
    file, labels = str(tmp_path / "labels.dta"), {"state": {1: "ill", 2: "well"}}
    known.to_stata(file, write_index=False, value_labels=labels)
    content = text(BY_GENE, ["gene", *SAMPLES], ";")
    assert_is_study(load(content, target_file=file, transpose=True))
    doses = load(content, target_file=file, transpose=True, target="dose").target
    assert doses.tolist() == known["dose"].tolist()
