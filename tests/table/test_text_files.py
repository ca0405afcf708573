import csv
import unicodedata
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fcs_hpc.errors import InputError
from fcs_hpc.reading import TableOptions, read_table
from fcs_hpc.table import load_dataset
from tests.table.sample import NAMES, ROWS, assert_is_sample, cells, text

CLEAN = text()
HEADER, BODY = CLEAN.split("\n", 1)
NUMBERED = ["x1", "x2", "x3", "x4", "x5"]


def comma(value):
    return str(value).replace(".", ",")


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


VARIATIONS = {
    "clean": CLEAN,
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "tabs that align": text(separator="\t", gap="?").replace("north\t", "north\t\t"),
    "pipes": text(separator="|"),
    "spaces": text(separator=" ", gap="?"),
    "aligned": text(separator=" ", gap="NA", number="{:>10}".format).replace('"', ""),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": text(separator=";", number=comma),
    "decimal commas, tabs": text(separator="\t", number=comma),
    "decimal commas, spaces": text(separator=" ", number=comma, gap="?"),
    "decimal commas, quoted": text(number=comma),
    "thousands": text(number="{:,}".format),
    "German thousands": text(separator=";", number=german),
    "Swiss thousands": text(separator=";", number=lambda v: f"{v:,}".replace(",", "'")),
    "Fortran": text(number=lambda value: f"{value:.8E}".replace("E", "D")),
    "true minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "single quotes": text(quoting=csv.QUOTE_ALL, quotechar="'"),
    "CRLF": text(lineterminator="\r\n"),
    "CR": text(lineterminator="\r"),
    "CR CR LF": text(lineterminator="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "DOS end of file": CLEAN + "\x1a",
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
    **{f"gap {gap}": text(gap=gap) for gap in ("?", "NA", " NA", "nan", "-", ".", "#DIV/0!")},
    "titles": "Field trial\nExported by A. Smith, 3 May 2024\n\n" + CLEAN,
    "padded titles": "Field trial,,,,\nYear,2024,,,\n,,,,\n" + CLEAN,
    "long preamble": "".join(f"setting {n},{n}\n" for n in range(60)) + CLEAN,
    "many comments": "# a, b, c, d, e\n" * 500 + CLEAN,
    "sep line": "sep=;\n" + text(separator=";"),
    "commented header": "# made by savetxt\n# " + CLEAN,
    "commented header, spaces": "# " + text(separator=" ", gap="nan"),
    "group header": "place,,plant,,result\n" + CLEAN,
    "units": f"{HEADER}\nm,,mm,-,kg/ha\n{BODY}",
    "units in brackets": f"{HEADER}\n[m],,[mm],,\n{BODY}",
    "rule": f"{HEADER}\n-----,----,---,---,---\n{BODY}",
    "Markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in [HEADER, "---,---,---,---,---", *BODY.split()]
    ),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.split()),
    "separator ends rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "separator ends header": f"{HEADER},\n{BODY}",
    "repeated header": CLEAN.replace("\n", f"\n{HEADER}\n", 3),
    "repeated header without a first name": "".join(
        f",{line}\n" for line in [HEADER, *BODY.split()[:3], HEADER, *BODY.split()[3:]]
    ),
    "comment among rows": CLEAN.replace("\n", "\n# checked, twice\n", 5),
    "footnotes": CLEAN + "\nSource: our own, 2024\n(24 rows),,,,\n",
    "totals": CLEAN + "Total,,1.5,2,3.5\n",
}


@pytest.mark.parametrize("content", VARIATIONS.values(), ids=VARIATIONS)
def test_a_variation_reads_as_the_clean_file(read, content):
    assert_is_sample(read(content))


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        "Field trial\n\n" + BODY,
        "# no names\n" + BODY,
        text(names=None, separator=";", number=comma),
        text(names=None, separator=" ", gap="?"),
    ],
)
def test_no_header(read, content):
    assert_is_sample(read(content), NUMBERED)


@pytest.mark.parametrize(
    ("content", "names", "first_row"),
    [
        ("0,1,2\n" + "1.5,0.5,7\n" * 5, ["0", "1", "2"], [1.5, 0.5, 7]),
        ("id,400,410,420,fat\n" + "a,.5,.1,.2,9\n" * 5, ["id", "400", "410", "420", "fat"], None),
        ("2019,2020,2021,kind\n" + "5,1,2,a\n" * 5, ["2019", "2020", "2021", "kind"], None),
        ("?,?,a\n" + "1,2,a\n" * 5, ["x1", "x2", "x3"], [None, None, "a"]),
        ("7,,,\n" + "1,2,9,4\n" * 5, ["x1", "x2", "x3", "x4"], [7, None, None, None]),
        ("a,b,c,d\n7,,,\n" + "1,2,9,4\n" * 5, ["a", "b", "c", "d"], [7, None, None, None]),
        ("cap,smell\n" + "x,p\nb,a\n" * 3, ["cap", "smell"], ["x", "p"]),
        ("x,p\nb,a\n" * 3, ["x1", "x2"], ["x", "p"]),
        ("a b\nr1 1 2\nr2 3 5\nr3 4 4\n", ["column_1", "a", "b"], ["r1", 1, 2]),
        (",a\n0,1.5\n1,2.5\n2,7\n", ["column_1", "a"], [0, 1.5]),
        ("a,a,a_2,\n1,2,3,4\n", ["a", "a_3", "a_2", "column_4"], [1, 2, 3, 4]),
        ("#,# of legs\n1,4\n2,8\n", ["#", "# of legs"], [1, 4]),
        ("# of legs,b\n1,4\n2,8\n", ["# of legs", "b"], [1, 4]),
        ("#id,b\n1,4\n2,8\n", ["#id", "b"], [1, 4]),
        ("depth\n1.5\n2.5\n", ["depth"], [1.5]),
        ("body mass\n1.5\n2.5\n", ["body mass"], [1.5]),
        ("1.5,7\n", ["x1", "x2"], [1.5, 7]),
        ("site,kind\nnorth,a\n", ["site", "kind"], ["north", "a"]),
        ("a,b,c,d\n1,,,\n", ["a", "b", "c", "d"], [1, None, None, None]),
        ("a,b\nNA,NA\n", ["a", "b"], [None, None]),
        ("a,b,c\nx,,\n", ["a", "b", "c"], ["x", None, None]),
        ("city      body mass\nNew York  1.5\nRome      2\n", ["city", "body mass"], None),
        ("name\tv\nSample 1\t3.2\nSample 2\t1.2\n", ["name", "v"], ["Sample 1", 3.2]),
        ("a,tags,b\n1,x;y,2\n3,y;z,4\n", ["a", "tags", "b"], [1, "x;y", 2]),
        ('a,b\n1,"x, ""y""\nz"\n2,w\n', ["a", "b"], [1, 'x, "y"\nz']),
        ('a,b\n1,"x \\"y\\" z"\n2,w\n', ["a", "b"], [1, 'x "y" z']),
        ('a,b\n1,5" nail\n2,6" nail\n', ["a", "b"], [1, '5" nail']),
        ("a,b\n1_1,1\n1_2,2\n", ["a", "b"], ["1_1", 1]),
        ("a,b\nNone,1\nsome,2\n-,3\n", ["a", "b"], ["None", 1]),
        ("a,b\n5%,$1.50\n12.5 %,($3)\n", ["a", "b"], [0.05, 1.5]),
        ("a,b\n5%,1\n0.5,2\n", ["a", "b"], ["5%", 1]),
        ("a,b\n1.234,1\n2.345,2\n", ["a", "b"], [1.234, 1]),
        ("PAR1,BZh\n1,2\n", ["PAR1", "BZh"], [1, 2]),
    ],
)
def test_small_layouts(read, content, names, first_row):
    frame = read(content)
    assert list(frame.columns) == names
    assert first_row is None or cells(frame)[0] == first_row


@pytest.mark.parametrize(
    ("content", "flag", "options", "first_row"),
    [
        ('a,b\n"1,234",1\n"2,345",2\n', "--decimal", {"decimal": "."}, [1234, 1]),
        ('a,b\n"1,234",1\n"2,345",2\n', "--decimal", {"decimal": ","}, [1.234, 1]),
        ("a;b\n1.234;1\n987;2\n", "--decimal", {"decimal": ","}, [1234, 1]),
        ("a\n1,5\n2,5\n2,7\n", "--decimal", {"decimal": ","}, [1.5]),
        ("10,20,30\n" + "1,7,2\n" * 5, "--header 1", {"header": 1}, [1, 7, 2]),
        ("10,20,30\n" + "1,7,2\n" * 5, "--header 0", {"header": 0}, [10, 20, 30]),
        ("a,b\nfirst,second\n" + "1,7\n" * 5, "--header 2", {"header": 2}, [1, 7]),
        ("a,b\nfirst,second\n" + "1,7\n" * 5, "--skip 2", {"header": 1, "skip": 2}, [1, 7]),
        ("gain,5\nbias,3\nt,v\n" + "1,7\n" * 9, "--header 3", {"header": 3}, [1, 7]),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "--skip 3", {"skip": 3}, [1, 2, 3]),
        ("a,b,c\n1,2,3\n6,7,8\n9,1,2\n4,5,6,7\n", "--skip 5", {"skip": 5}, [1, 2, 3]),
        ("a,b\n" + "1.5,2,3\n" * 4, "--skip 1", {"header": 0, "skip": 1}, [1.5, 2, 3]),
        ('a,b\n1,x\n2,"\n3,y\n4,"\n5,z\n', "--quote none", {"quote": "none"}, [1, "x"]),
    ],
)
def test_ambiguity_names_the_flag_that_settles_it(read, content, flag, options, first_row):
    with pytest.raises(InputError, match=flag):
        read(content)
    assert cells(read(content, **options))[0] == first_row


def test_what_was_skipped_is_said(read):
    frame = read("Title\n" + CLEAN + "Total,,1.5,2,3.5\n")
    assert frame.attrs["notes"] == ("Skipped 1 title line above line 2.",)
    (warning,) = frame.attrs["warnings"]
    assert "line 27" in warning


def test_a_category_called_mean_is_no_footer(read):
    assert len(read("kind,v\nmean,1\nkind of,2\nmean,3\n")) == 3


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Температура воздуха", "северный склон", "южный край долины"]),
        ("shift_jis", ["測定した温度の平均", "北海道の山です", "東京にある研究所"]),
        ("big5", ["溫度", "台北市", "高雄市"]),
        ("cp1250", ["wysokość", "Łódź", "Gdańsk"]),
        ("cp1250", ["város", "Győr", "Pécs"]),
        ("iso8859_2", ["výška", "Žatec", "Děčín"]),
        ("mac_roman", ["größe", "Zürich", "Köln"]),
        ("cp1254", ["il", "İzmir", "Muğla"]),
        ("cp1254", ["yaş", "İstanbul", "Eskişehir"]),
        ("cp1257", ["aukštis", "Panevėžys", "Klaipėda"]),
    ],
)
def test_other_scripts(read, encoding, words):
    content = f"{words[0]},b\n{words[1]},1\n{words[2]},2\n".encode(encoding)
    for frame in (read(content), read(content, encoding=encoding)):
        assert [frame.columns[0], *frame.iloc[:, 0]] == words
    assert "--encoding" in read(content).attrs["warnings"][0]


def test_a_guess_shows_each_letter_that_may_be_wrong(read):
    (warning,) = read("t (°C),town\n1,Köln\n2,Sète\n3,Köln\n".encode("cp1252")).attrs["warnings"]
    assert "'°C', 'Köln', 'Sète'" in warning


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("cell", ["{} Jan 2024 08:30", "Room 10{} B"])
def test_numbers_between_spaces_do_not_part_a_cell(read, separator, cell):
    rows = [[cell.format(n), "ab"[n % 2], n] for n in range(1, 29)]
    assert cells(read(text(rows, ["at", "kind", "y"], separator))) == rows


def test_numbers_in_brackets_are_named_as_such(load):
    rows = [[f"({n}.5)" if n % 2 else n + 0.5, n / 7] for n in range(40)]
    assert "numbers among text" in load(text(rows, ["a", "y"]), header=1).warnings[0]


def test_a_word_of_another_script_far_down(read):
    content = "site,b\n" + "north,2.5\n" * 30_000 + "Нижний Новгород,1\n" * 9
    assert read(content.encode("cp1251"))["site"].iloc[-1] == "Нижний Новгород"


def test_a_quoted_separator_does_not_hide_a_short_row(read):
    rows = '"a,b",1,2\n' * 400
    with pytest.raises(InputError, match="Line 402 has 2 cells"):
        read(f'k,x,y\n{rows}"a,b",1\n{rows}')


@pytest.mark.parametrize("more", range(3))
def test_long_utf8_wherever_its_sample_ends(read, more):
    content = f"{'a' * more}名,b\n" + f"{'温度' * 200},1\n" * 60
    frame = read(content)
    assert set(frame.iloc[:, 0]) == {"温度" * 200} and not frame.attrs["warnings"]


def test_missing_codes_match_by_value_or_by_text(read):
    frame = read("a;b;c\n-200,0;n.d.;x\n1,5;-200;n.d.\n2;3;y\n", missing=["-200", "n.d."])
    assert cells(frame) == [[None, None, "x"], [1.5, None, None], [2, 3, "y"]]


@pytest.mark.parametrize("number", [str, comma])
def test_numbers_are_correctly_rounded(read, number):
    random = np.random.default_rng(0)
    texts = [f"{random.integers(10**18)}.{random.integers(10**9)}e{e}" for e in range(-320, 280)]
    texts += ["9007199254740993.0000001", "2.2250738585072011e-308"]
    frame = read("a;b\n" + "".join(f"{number(t)};{number(t)} €\n" for t in texts))
    bare = read("a;b\n" + "".join(f"{number(t)};\n" for t in texts))
    exact = [Fraction(t).numerator / Fraction(t).denominator for t in texts]
    assert bare["a"].tolist() == frame["a"].tolist() == frame["b"].tolist() == exact
    assert bare["b"].isna().all()


@pytest.mark.parametrize("separator", ";\t")
def test_a_type_does_not_depend_on_where_the_odd_cell_is(read, separator):
    frame = read(("a;b;c\n" + "01;1;1.234\n" * 400 + "x;1,5;7\n").replace(";", separator))
    assert cells(frame)[0] == ["01", 1, 1234]
    assert cells(frame)[-1] == ["x", 1.5, 7]


@pytest.mark.parametrize("odd", ["True", "1_0", "0x10", "1e", "1d3", "--1"])
def test_late_text_among_many_numbers_leaves_them_as_written(read, odd):
    frame = read("a,b\n" + "01,1\n" * 300_000 * (odd == "True") + f"01,1\n{odd},2\n01,1\n")
    assert set(frame["a"]) == {"01", odd}


def test_stretches_of_rows_give_what_one_does(read, monkeypatch):
    rows = [f"{n},{'ab'[n % 2] * (n < 320)},{n}.5,0{n}\n" for n in range(400)]
    content = "".join(["n,kind,v,code\n", *rows, '7,a,"1,234.5",x\n', *rows[:40]])
    whole = cells(read(content))
    assert whole[399:401] == [[399, None, 399.5, "0399"], [7, "a", 1234.5, "x"]]
    monkeypatch.setattr("fcs_hpc.reading.delimited.STRETCH_CELLS", 100)
    assert cells(read(content)) == whole


WORDS = st.text("abcXYZ é,;'\"%<=", min_size=1, max_size=6).map(lambda word: f"w{word}w")
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=60)
@given(st.data())
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, data):
    kinds = [FLOATS, *data.draw(st.lists(st.sampled_from([FLOATS, WORDS]), min_size=1, max_size=4))]
    names = data.draw(st.lists(WORDS, min_size=len(kinds), max_size=len(kinds), unique=True))
    rows = data.draw(st.lists(st.tuples(*kinds).map(list), min_size=4, max_size=8))
    separator = data.draw(st.sampled_from(",;\t|"))
    path = tmp_path_factory.getbasetemp() / "drawn.csv"
    path.write_bytes(text(rows, names, separator).encode())
    frame = read_table(path, TableOptions(decimal="."))
    assert (list(frame.columns), cells(frame)) == (names, rows)


def test_damaged_text_is_read_or_refused_in_one_line(write):
    random = np.random.default_rng(0)
    originals = [v.encode() for v in VARIATIONS.values() if isinstance(v, str) and len(v) < 2000]
    outcomes = set()
    for original in originals * 4:
        data = bytearray(original[: random.integers(len(original))])
        for place in random.integers(len(data) + 1, size=3):
            data[place : place + 1] = random.choice([b'"', b",", b"\n", b"", b"#", b"\xff", b" "])
        try:
            load_dataset(write(bytes(data)), TableOptions(), drop_gaps=False)
            outcomes.add("read")
        except InputError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no data rows"),
        (bytes(range(256)) * 4, {}, "neither text"),
        ('[{"a": 1, "b": 2}]', {}, "JSON"),
        (CLEAN, {"encoding": "klingon"}, "--encoding"),
        (CLEAN, {"encoding": "ascii"}, "not text in ascii"),
        (CLEAN, {"header": 99}, "--header"),
        (CLEAN, {"sheet": "a"}, "no sheets"),
        (CLEAN, {"separator": "ab"}, "--separator"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_path_that_is_no_file(write, tmp_path):
    write(text(ROWS, NAMES), "harvest.csv")
    with pytest.raises(InputError, match=r"Did you mean 'harvest\.csv'"):
        read_table(tmp_path / "harvests.csv", TableOptions())
    with pytest.raises(InputError, match="directory"):
        read_table(tmp_path, TableOptions())


@pytest.mark.parametrize("odd", ["", ",,,,", "# note", HEADER, f'"{HEADER}"'.replace(",", '","')])
def test_an_odd_line_is_found_far_from_both_ends(read, odd):
    assert cells(read(f"{CLEAN}{BODY * 20}{odd}\n{BODY * 20}")) == ROWS * 41
    with pytest.raises(InputError, match="Line 506 has 2 cells"):
        read(f"{CLEAN}{BODY * 20}1,2\n{odd}\n{BODY * 20}")


@pytest.mark.parametrize("word", ["temp (°C)", "µg/m³", "año", "città", "£ price", "São Paulo"])
def test_one_western_word_among_numbers(read, word):
    assert read(text(names=[word, *NAMES[1:]]).encode("cp1252")).columns[0] == word
    assert read(f"{word},b\n1.5,2\n3,4\n".encode("cp1252")).columns[0] == word


@pytest.mark.parametrize("name", ["dose\n(mg)", "dose\n"])
@pytest.mark.parametrize("place", [0, 1, 4])
def test_a_name_that_a_spreadsheet_has_wrapped(read, place, name):
    table = read(text(names=[*NAMES[:place], name, *NAMES[place + 1 :]]))
    assert cells(table) == ROWS and table.columns[place] == name.strip()
