"""Plain NumPy twins of the kernels. They share no code with the package."""

import re

import numpy as np
from sklearn.metrics import f1_score


def plog(a):
    return np.log(np.where(a == 0, 1.0, np.abs(a)))


OPERATIONS = {
    "add": (2, np.add),
    "sub": (2, np.subtract),
    "mul": (2, np.multiply),
    "aq": (2, lambda a, b: a / np.sqrt(1 + b * b)),
    "div": (2, np.divide),
    "square": (1, np.square),
    "exp": (1, np.exp),
    "sqrt": (1, lambda a: np.sqrt(np.abs(a))),
    "log": (1, plog),
}
PROTECTED = tuple(OPERATIONS)
OPERATIONS |= {
    "root": (1, np.sqrt),
    "ln": (1, np.log),
    "neg": (1, np.negative),
    "pow": (2, np.power),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "threshold": (2, lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, a > b)),
    "abs": (1, np.abs),
    "tanh": (1, np.tanh),
    "sin": (1, np.sin),
    "cos": (1, np.cos),
    "asin": (1, np.arcsin),
}
ORDINARY = tuple(name for name in OPERATIONS if name not in ("aq", "sqrt", "log"))


def evaluate_nodes(nodes, table, operations=OPERATIONS):
    stack = []
    with np.errstate(all="ignore"):
        for node in reversed(nodes):
            if isinstance(node, str):
                arity, operation = operations[node]
                stack.append(operation(*[stack.pop() for _ in range(arity)]))
            else:
                stack.append(table[:, node] if isinstance(node, int) else np.full(len(table), node))
    return stack[0]


def evaluate_text(text, columns):
    """Read a printed formula as Python. `columns` maps names to values."""
    code = re.sub(r"`([^`]*)`", lambda name: f"columns[{name[1]!r}]", text)
    functions = {"sqrt": np.sqrt, "exp": np.exp, "abs": np.abs, "plog": plog}
    with np.errstate(all="ignore"):
        return eval(code, {**columns, **functions, "columns": columns})


def random_nodes(rng, columns, height, operators=PROTECTED):
    if height == 0 or rng.random() < 0.2:
        constant = round(float(rng.normal(scale=3)), 3)
        return [int(rng.integers(columns)) if rng.random() < 0.75 else constant]
    operator = str(rng.choice(operators))
    below = [random_nodes(rng, columns, height - 1, operators) for _ in range(2)]
    return [operator, *below[0], *below[1] * (OPERATIONS[operator][0] - 1)]


def ols_error(columns, target, folds):
    errors = []
    for train, valid in folds:
        centred = columns - columns[train].mean(axis=0)
        spread = np.where(np.ptp(columns[train], axis=0) > 0, centred[train].std(axis=0), np.inf)
        design = np.column_stack([np.ones(len(target)), centred / spread])
        weights = np.linalg.lstsq(design[train], target[train], rcond=1e-9)[0]
        errors.append(np.mean((design[valid] @ weights - target[valid]) ** 2))
    return np.mean(errors)


def nb_scores(train_columns, train_classes, columns):
    """Return the classes seen, and each row's log-probability of each, up to a constant."""
    classes, scores = np.unique(train_classes), []
    for label in classes:
        own = train_columns[train_classes == label]
        variance = ((own - own.mean(axis=0)) ** 2).sum(axis=0) / max(len(own) - 1, 1) + 1e-10
        terms = (columns - own.mean(axis=0)) ** 2 / variance + np.log(variance)
        scores.append(np.log(len(own)) - terms.sum(axis=1) / 2)
    return classes, np.transpose(scores)


def macro_f1(actual, predicted):
    return f1_score(actual, predicted, labels=np.unique(actual), average="macro", zero_division=0)


def nb_error(columns, target, folds):
    errors = []
    for train, valid in folds:
        classes, scores = nb_scores(columns[train], target[train], columns[valid])
        errors.append(1 - macro_f1(target[valid], classes[scores.argmax(axis=1)]))
    return np.mean(errors)


def smooth_nb_error(columns, target, folds):
    actual, chances = [], []
    for train, valid in folds:
        classes, scores = nb_scores(columns[train], target[train], columns[valid])
        odds = np.zeros((len(valid), target.max() + 1))
        odds[:, classes] = np.maximum(1 + (scores - scores.max(axis=1, keepdims=True)) / 8, 0) ** 8
        chances.append(odds / odds.sum(axis=1, keepdims=True))
        actual.append(np.eye(odds.shape[1])[target[valid]])
    p, y = np.vstack(chances), np.vstack(actual)
    present = y.any(axis=0)
    return 1 - np.mean(2 * (p * y).sum(axis=0)[present] / (y + p * p).sum(axis=0)[present])
