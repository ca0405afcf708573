"""Running each export the way a user would."""

import ctypes
import hashlib
import os
import re
import shutil
import sqlite3
import subprocess
from itertools import takewhile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import sympy

from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.reading import as_frame
from fcs_hpc.table import Encoding
from tests.support import unavailable

ODD_NAMES = [
    *("N", "E", "lambda", "exp", "a b", "temp_%", "größe", 'a"b', "<b>x</b>", "=1+1"),
    *("np", "f1", "columns", "select", "it's", "a\\b", "$x$", "1st", "a`b", "x\ny", "温度"),
]


def feature_set(frame, *formulas, paper=False):
    frame = as_frame(frame)
    encoding = Encoding.fit(frame, np.arange(len(frame)), codes=paper)
    formulas = [Formula(tuple(nodes)) for nodes in formulas]
    return FeatureSet.fit(formulas, encoding, encoding.transform(frame))


def by_python(source, table):
    module = {}
    exec(source, module)
    return module["transform"](table)


def by_sqlite(query, frame, kind=float):
    connection = sqlite3.connect(":memory:")
    frame.to_sql("data", connection, index=False)
    rows = connection.execute(query).fetchall()
    connection.close()
    return np.array(rows, dtype=kind)


def by_duckdb(query, frame, kind=float):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("data", frame)
        return np.array(connection.execute(query).fetchall(), dtype=kind)


def select(expressions):
    return f"SELECT {', '.join(expressions)} FROM data"


def by_sympy(expression, frame: pd.DataFrame):
    symbols = list(expression.free_symbols)
    # lambdify takes a symbol named exp for the function.
    with sympy.evaluate(False):
        plain = expression.xreplace({one: sympy.Symbol(f"v{i}") for i, one in enumerate(symbols)})
    function = sympy.lambdify([f"v{i}" for i in range(len(symbols))], plain, "numpy")
    with np.errstate(all="ignore"):
        return function(*(frame[one.name].to_numpy(dtype=float) for one in symbols))


def by_c(source, frame, folder, function="transform", width=None):
    """Call a function that fills an array, or else `predict` or `caution`, on each row."""
    name = folder / hashlib.sha256(source.encode()).hexdigest()[:12]
    name.with_suffix(".c").write_text(source)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    if not name.with_suffix(".so").exists():
        subprocess.run(
            [program("gcc"), *strict, f"{name}.c", "-o", f"{name}.so", "-lm"], check=True
        )
    library = ctypes.CDLL(f"{name}.so")

    def strings(array):
        pointers = ctypes.cast(getattr(library, array), ctypes.POINTER(ctypes.c_char_p))
        return [one.decode() for one in takewhile(lambda one: one is not None, pointers)]

    numbers = frame[strings("NUMBER_COLUMNS")].to_numpy(float)
    texts, call, results = frame[strings("TEXT_COLUMNS")].to_numpy(), library[function], []
    call.restype = ctypes.c_char_p if hasattr(library, "CLASSES") else ctypes.c_double
    for row, cells in zip(numbers, texts, strict=True):
        cells = [None if pd.isna(cell) else str(cell).encode() for cell in cells]
        arrays = (ctypes.c_double * len(row))(*row), (ctypes.c_char_p * len(cells))(*cells)
        if function == "caution":
            call.restype = None
            call(*arrays, text := ctypes.create_string_buffer(100_000))
            results.append(text.value)
            continue
        if width:
            call.restype = None
            call(*arrays, filled := (ctypes.c_double * width)())
        results.append(list(filled) if width else call(*arrays))
    return np.array([one.decode() if isinstance(one, bytes) else one for one in results])


def by_libreoffice(tables, folder):
    """Paste each table into its workbook, and return the sheets as LibreOffice works them out."""
    for path, frame in tables.items():
        book = openpyxl.load_workbook(path)
        corner = re.search(r"at cell (\w+)", book["Model"]["A1"].value)[1]
        sheet = book["Predict"]
        for row, cells in enumerate([frame.columns, *frame.astype(object).to_numpy()], 1):
            for column, value in enumerate(cells, sheet[corner].column):
                cell = sheet.cell(row, column)
                cell.value = None if pd.isna(value) else value
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
        book.save(path)
    own = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    flags = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    env = os.environ | {"LD_PRELOAD": ""}  # it hangs with the sanitizers' library
    subprocess.run([program("soffice"), own, *flags, *tables], check=True, timeout=600, env=env)
    done = (folder / "done" / path.name for path in tables)
    return [pd.read_excel(path, engine="openpyxl", keep_default_na=False) for path in done]


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")
