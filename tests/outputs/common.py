"""Running each export the way a user would."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import sympy

from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.reading import as_frame
from fcs_hpc.table import Encoding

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


def by_sqlite(query, frame):
    connection = sqlite3.connect(":memory:")
    frame.to_sql("data", connection, index=False)
    rows = connection.execute(query).fetchall()
    connection.close()
    return np.array(rows, dtype=float)


def by_duckdb(query, frame):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("data", frame)
        return np.array(connection.execute(query).fetchall(), dtype=float)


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
