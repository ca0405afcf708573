"""A model as a Python module that needs NumPy alone."""

from fcs_hpc.formula.cautions import SEPARATOR
from fcs_hpc.formula.export.python import PythonLanguage, python_module
from fcs_hpc.formula.export.steps import write_exposure
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel
from fcs_hpc.model.parameters import Linear

LINKS = {
    "log": f"np.exp({{}}.clip(max={LARGEST_LOG}))",
    "floored": "np.maximum({}, 0)",
    "fraction": "np.exp(-np.logaddexp(0, -{}))",
}
LINEAR = "LEVELS + (x - ORIGINS) @ SLOPES.T"
BAYES = "LEVELS - (((x[:, None] - MEANS) / DEVIATIONS) ** 2).sum(axis=2) / 2"
CLASSIFIER = '''\
def predict(table, extrapolate=EXTRAPOLATE):
    """Return each row's likeliest class, or None where a formula is undefined."""
    logits = scores(table, extrapolate) - BARS  # a cutoff moves them from 0
    likeliest, undefined = np.array(CLASSES)[logits.argmax(axis=1)], np.isnan(logits).any(axis=1)
    return np.where(undefined, None, likeliest) if undefined.any() else likeliest


def predict_proba(table, extrapolate=EXTRAPOLATE):
    """Return a matrix with each row's probability of each of CLASSES."""
    logits = scores(table, extrapolate)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)'''
REGRESSOR = '''\
def predict(table, extrapolate=EXTRAPOLATE):
    """Return a prediction for each row, or NaN where a formula is undefined."""
    return {}'''
RISK = f'''\
def predict_risk(table, extrapolate=EXTRAPOLATE):
    """Return a matrix with each row's probability of an event by each of TIMES."""
    return 1 - np.exp(-HAZARDS * {LINKS["log"].format("scores(table, extrapolate)")})'''
CAUTION = f'''\
def caution(table, extrapolate=EXTRAPOLATE):
    """Return each row's reasons to distrust its prediction. An ordinary row has empty text."""
    texts, masks = zip(*work(table, extrapolate)[1])
    rows = map(np.flatnonzero, np.column_stack(masks))
    return np.array([{SEPARATOR!r}.join(texts[k] for k in row) for row in rows], object)'''


def model_python(model: FittedModel) -> str:
    lines = ["", *(f"# {line}" for line in model.lines())]
    lines.append(f"EXTRAPOLATE = {model.features.extrapolates}")
    lines += [f"CLASSES = {list(model.classes)!r}"] if model.classes else []
    lines += [f"{name.upper()} = np.array({a.tolist()!r})" for name, a in model.arrays().items()]
    score = LINKS.get(str(model.link), "{}").format("scores(table, extrapolate)[:, 0]")
    factors = write_exposure(model.features, PythonLanguage(model.features.encoding))
    score += "".join(f" * {one}".replace("columns", "by_name(table)", 1) for one in factors)
    lines += [
        "\n",
        CLASSIFIER if model.classes else REGRESSOR.format(score),
        "\n",
        *([RISK, "\n"] if model.horizons else []),
        CAUTION,
        "\n",
        "def scores(table, extrapolate):",
        "    x = np.clip(work(table, extrapolate)[0], -LIMITS, LIMITS)  # against overflow",
    ]
    scores = LINEAR if isinstance(model.parameters, Linear) else BAYES
    if model.thresholds:
        lines.append(f"    score = {scores}")
        texts = model.thresholds.class_texts("score", "np.logaddexp(0, {0})", repr)
        scores = "\n        ".join(["np.hstack([", *map("{},".format, texts)]) + "\n    ])"
    lines.append(f"    return {scores}")
    title = "A model constructed by fcs-hpc. Call predict(table)."
    return python_module(model.features, title, lines)
