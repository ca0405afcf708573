"""What reads bytes from outside. Whatever they are, a target returns or raises InputError."""

import json
import random
import shutil
import tempfile
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd

from fcs_hpc import FormulaRegressor
from fcs_hpc.cli.execution import checkpoint_path
from fcs_hpc.cli.main import main
from fcs_hpc.errors import InputError
from fcs_hpc.formula import formula_text
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.grid.plan import make_plan
from fcs_hpc.grid.workflow import read_workflow
from fcs_hpc.knowledge.given import checked_monotone
from fcs_hpc.reading import TableOptions
from fcs_hpc.store.checkpoint import Checkpoint, as_array, from_array, read_checkpoint
from fcs_hpc.table import Encoding, Input, load_dataset
from tests.fuzz.typed_files import typed_file
from tests.stored.make import mixed_table, stop_early

STORED = Path(__file__).parents[1] / "stored" / "v1"
SECOND = STORED.with_name("v2")
RECORD = json.loads((SECOND / "record.json").read_text())
TWO = "--fix dose --fix k[site] --features 2"
RESULTS = [
    "--target amount --max-terms 3 --assess 2",
    "--target amount --max-terms 2 --time day",
    f"--target amount --event died {TWO}",
    f"--target grade --ordered grade=low,mid,top {TWO}",
    f"--target count --trials size {TWO}",
    f"--target high {TWO}",
    "--target amount --equation a*dose+b --per site",
]
STOPPED = {  # the flags, and the arrays that the checkpoint has
    "--target amount --preset law --evaluations 5000": "law/",
    "--target amount --max-terms 1 --assess 2": "further/",
    "--target amount --max-terms 1 --refit": "refit/",
}
FORMATS = ["python", "latex", "sql", "r", "c", "excel", "points"]
MEASURED = pd.DataFrame({"a": np.arange(12) / 4, "b c": np.arange(12) % 5 - 1.5})
RATE = (MEASURED["a"] / (1 + MEASURED["a"]) + MEASURED["b c"] / 9 + 1).rename("rate")
INPUTS = [Input("a"), Input("b c"), Input("exp"), Input("site", "indicator", "north")]
ODD_NUMBERS = [-1, 0, 1, 2, 3, 99, 10**6, 2**31, 2**62, -(2**63), 0x7FF9 << 48, 0x7FFA << 48 | 99]
ODD_FLOATS = [np.nan, np.inf, -np.inf, -1.0, 0.0, 0.5, 1e300]
ODD_JSON = [None, True, -1, 0, 1.5, 10**30, "", "x", [], [None], {}, {"x": "y"}]


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="fuzz-")


def written(name, data):
    (path := Path(_scratch().name, name)).write_bytes(data)
    return path


def table(data):
    dataset = load_dataset(written("table.csv", data), TableOptions(), drop_gaps=False)
    encoding = Encoding.fit(dataset.features, np.arange(len(dataset.target)), codes=False)
    assert np.isfinite(encoding.transform(dataset.features)).all()


def typed(data):
    """The bytes seed a table of odd columns, its format, and perhaps some damage."""
    if content := typed_file(random.Random(data)):
        table(content)


def formula(data):
    """What was read prints as a text that has the same values."""
    parsed = parse_formula(data.decode(errors="replace"), INPUTS)
    again = parse_formula(formula_text(parsed, INPUTS), INPUTS)
    values = evaluate([parsed, again], np.array([[1.5, -2, 0.25, 1], [0, 3, -7, 0]]))
    np.testing.assert_array_equal(*values.T)


def equation(data):
    model = FormulaRegressor(equation=data.decode(errors="replace")).fit(MEASURED, RATE)
    assert np.isfinite(model.predict(MEASURED)).all()


def knowledge(data):
    """The first word names a setting, and the rest is its text. A header can hold a unit too."""
    name, _, text = data.decode(errors="replace").partition(" ")
    if name == "monotone":
        checked_monotone(text)
    elif name in ("units", "define"):
        FormulaRegressor(1, fix="a", **{name: text}).fit(MEASURED, RATE)
    elif name == "header":
        headed = MEASURED.rename(columns={"b c": f"b ({text})"})
        FormulaRegressor(1, fix="a", units="header").fit(headed, RATE)


def workflow(data):
    make_plan(read_workflow(written("study.toml", data)), lambda warning: None)


def result(data):
    """The bytes seed some edits by h5py, after which the file has no checksum to refuse it by."""
    rng = random.Random(data)
    name = rng.choice(["run.h5", "run.h5", "synergy.h5", "study/results.h5"])
    _command("show", path := _edited_file(STORED / name, rng))
    if name == "run.h5":
        _command("export", path, "--format", rng.choice(["python", "latex", "sql"]))
        _command("apply", path, "iris")


def migrated(data):
    """The same for the results of release 1.1."""
    rng = random.Random(data)
    _use_edited(SECOND / f"{rng.choice(sorted(RECORD['results']))}.h5", SECOND / "mixed.csv", rng)


def model(data):
    """The same for today's results, of every response."""
    rng = random.Random(data)
    _use_edited(_result_of(rng.choice(RESULTS)), _responses(), rng)


@cache
def _responses():
    rows = mixed_table()[:110]
    rows = rows.assign(died=1 * (rows.index % 4 > 0), count=rows["amount"].round(), size=40)
    rows.assign(high=rows["grade"] == "top").to_csv(path := written("all.csv", b""), index=False)
    return path


def _line(flags):
    """The command on the columns that the flags name, and a few more."""
    named = {"dose", "site", "day", *flags.split()}
    dropped = (name for name in pd.read_csv(_responses()) if name not in named)
    return ["run", _responses(), "--drop", ",".join(dropped), *flags.split()]


@cache
def _result_of(flags):
    (out := written(f"result-{RESULTS.index(flags)}.h5", b"")).unlink()
    assert _command(*_line(flags), "--out", out) == 0
    return out


def _use_edited(source, rows, rng):
    if _command("show", path := _edited_file(source, rng)) == 0:
        _command("export", path, "--model", "--format", rng.choice(FORMATS))
        _command("apply", path, rows)
        _command("score", path, rows)


def _edited_file(source, rng):
    path = written("edited.h5", source.read_bytes())
    with h5py.File(path, "r+") as file:
        names = []
        file.visititems(lambda name, item: names.append(name) if hasattr(item, "shape") else None)
        chosen = rng.choice([*names, *file.attrs])
        holder = file if chosen in names else file.attrs
        old = holder.pop(chosen)
        if rng.random() < 0.9:
            holder[chosen] = _edited(old[()] if chosen in names else old, rng)
    return path


def state(data):
    """The bytes seed an edit of a checkpoint, which gets a fresh checksum, so as to be read."""
    rng = random.Random(data)
    name, flags = rng.choice(
        [*json.loads((STORED / "commands.json").read_text())["unfinished"].items()]
    )
    _resume_edited(STORED / f"unfinished-{name}.h5.checkpoint", flags.split(), rng)


def retired(data):
    """The same for the checkpoints of release 1.1. Most only give formulas to start from."""
    rng = random.Random(data)
    name = rng.choice(["default", "classes", "law", "v1", "one-by-one", "in-time"])
    with chdir(SECOND):
        _resume_edited(f"{name}.h5.checkpoint", RECORD["unfinished"][name].split(), rng)


def further(data):
    """The same for today's checkpoints of a law, an assessment and a second search."""
    rng = random.Random(data)
    _resume_edited(_checkpoint_of(flags := rng.choice(sorted(STOPPED))), _line(flags), rng)


@cache
def _checkpoint_of(flags):
    """The last that a whole run saved with such arrays."""
    kept, save = written(f"stopped-{STOPPED[flags][:-1]}", b""), Checkpoint.save

    def keep(self, arrays):
        save(self, arrays)
        if any(name.startswith(STOPPED[flags]) for name in arrays):
            shutil.copy(self.path, kept)

    with patch.object(Checkpoint, "save", keep):
        assert _command(*_line(flags), "--out", f"{kept}.h5") == 0
    return kept


def _resume_edited(source, line, rng):
    path = written("state.h5.checkpoint", b"")
    identity, arrays = read_checkpoint(Path(source))
    old = arrays.pop(chosen := rng.choice(sorted(arrays)))
    if rng.random() < 0.9:
        arrays[chosen] = np.asarray(_edited(old, rng))
    Checkpoint(path, identity).save(arrays)
    path.with_suffix("").unlink(missing_ok=True)
    path.with_suffix(".checkpoint.old").unlink(missing_ok=True)
    _command(*line, "--out", path.with_suffix(""), "--resume")


@cache
def _stopped_search():
    """A command, and the checkpoint that it leaves among its folds. It has a table of levels."""
    mixed_table().to_csv(data := written("mixed.csv", b""), index=False)
    line = f"run {data} --target amount --drop grade --max-terms 3 --folds 2 --islands 2"
    with redirect_stderr(StringIO()):
        stop_early(line, str(out := data.with_name("stopped.h5")), 0.6)
    return line, *read_checkpoint(checkpoint_path(out))


def terms(data):
    """The same for the state of the search for terms, which is one JSON value."""
    rng, (line, identity, arrays) = random.Random(data), _stopped_search()
    state = _edited_json(from_array(arrays["terms/state"]), rng, depth=0.93)
    path = written("terms.h5.checkpoint", b"")
    Checkpoint(path, identity).save(arrays | {"terms/state": as_array(state)})
    path.with_suffix("").unlink(missing_ok=True)
    finish = ["--finish"] * (rng.random() < 0.8)
    _command(*line.split(), "--out", path.with_suffix(""), "--resume", *finish)


def _edited(old, rng):
    if isinstance(old, str | bytes):
        try:
            return json.dumps(_edited_json(json.loads(old), rng))
        except ValueError:
            return rng.choice(["", "x", 3])
    new = np.array(old)
    if new.dtype == np.uint8 and new.tobytes()[:1] in (b"{", b"["):
        return as_array(_edited_json(from_array(new), rng, depth=0.93))
    if rng.random() < 0.3 or not new.size:
        return rng.choice([new.ravel()[1:], new.ravel()[:0], new[None], np.ones(new.shape), 7])
    cells = new[rng.choice(new.dtype.names)] if new.dtype.names else new
    odd = {"f": ODD_FLOATS, "O": [b"", b"x", b"add"], "S": [b"", b"x", b"add", b"column"]}
    value = rng.choice(odd.get(cells.dtype.kind, ODD_NUMBERS))
    cells.flat[rng.randrange(cells.size)] = np.array(value).astype(cells.dtype).item()
    return new


def _edited_json(value, rng, depth=0.85):
    if isinstance(value, dict | list) and value and rng.random() < depth:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = _edited_json(value[key], rng, depth)
        return value
    return rng.choice(ODD_JSON)


def _command(*arguments):
    with redirect_stdout(TextIOWrapper(BytesIO())), redirect_stderr(StringIO()) as said:
        status = main(list(map(str, arguments)))
    # A search checks migrants again as it takes them in, and that refusal has the status 1.
    assert status in (0, 2) or "malformed" in said.getvalue(), said.getvalue()
    return status


class Target(NamedTuple):
    function: object
    seeds: list[bytes]

    def __call__(self, data):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self.function(data)
            except InputError as error:
                assert "\n" not in str(error)


TABLES = [
    b"a,b,y\n1,2.5,x\n3,,y\n5,6e3,x\n7,NA,y\n2,4,x\n",
    b'# note\nsite;t;"y"\n"n";2024-01-02;1,5\n'
    b"s;2024-01-03;2,5\nn;;3\ns;2024-02-01;1.000,5\nSum;;9\n",
    b"1 2\t'a b' 0\n3 ? 'c' 1\n4 5% 'c' 1\n6 $7 'd' 0\n",
    b"% x\n@relation r\n@attribute a real\n@attribute 'b c' {u,v}\n@attribute y numeric\n@data\n"
    b"1,u,2\n?,'v',3\n{0 2,2 5}\n4,u,1\n3,v,7\n",
    "a\tb\n1\t2\n3\t5\n5\t1\n7\t8\n".encode("utf-16"),
]
FORMULAS = [
    b'(a + -2.5e-3) * `b c` / sqrt(1 + [site == "north"]**2)',
    b"plog(abs(`exp`)) - exp(a)^3 + sqrt(-a)",
]
EQUATIONS = [
    b"rate = top * a / (half + a) + ? * `b c`",
    b"log10(y) ~ A * e^(-k * a) + atan(`b c` / w)**2 - ln(pi + max(a, c))",
]
KNOWLEDGE = [
    b"units a=kg/m3,b c=m s-1,rate=mol/(L*h)**2",
    "header \u00b5g\u00b7m\u207b\u00b3, dry".encode(),
    "header \u00b0C^0.5/%".encode(),
    b"monotone a=+,b c=-1",
    b"define hill(x, k) = x**2 / (k + exp(x))",
]
WORKFLOWS = [
    (STORED / "study.toml").read_bytes(),
    b'datasets = [{ name = "wine", drop = ["ash"], target = 1, missing = "x", skip = [2] }]\n'
    b'learners = [{ learner = "svm", learner_options = { C = 2 }, scale = [true, false] }]\n'
    b'[settings]\nfunctions = ["add"]\nfix = "hue"\nsearch = "anneal"\ntime_limit = 1.5\n'
    b"[[parts]]\nruns = 3\n",
    b'method = "synergy"\ndatasets = "diabetes"\nsettings = { collect = "final", folds = 3 }\n',
]
TARGETS = {
    "table": Target(table, TABLES),
    "formula": Target(formula, FORMULAS),
    "typed": Target(typed, [b"%d" % n for n in range(40)]),
    "equation": Target(equation, EQUATIONS),
    "knowledge": Target(knowledge, KNOWLEDGE),
    "workflow": Target(workflow, WORKFLOWS),
    "result": Target(result, [b"%d" % n for n in range(30)]),
    "migrated": Target(migrated, [b"%d" % n for n in range(6)]),
    "model": Target(model, [b"%d" % n for n in range(6)]),
    "retired": Target(retired, [b"0"]),
    "further": Target(further, [b"1"]),
    "state": Target(state, [b"%d" % n for n in range(4)]),
    "terms": Target(terms, [b"%d" % n for n in range(16)]),
}
