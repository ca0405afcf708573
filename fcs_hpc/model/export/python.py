"""A model as a Python module that needs NumPy alone."""

from fcs_hpc.formula.export.python import python_module
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel
from fcs_hpc.model.parameters import Linear

LINEAR = "LEVELS + (x - ORIGINS) @ SLOPES.T"
BAYES = "LEVELS - (((x[:, None] - MEANS) / DEVIATIONS) ** 2).sum(axis=2) / 2"
CLASSIFIER = '''\
def predict(table):
    """Return each row's likeliest class."""
    return np.array(CLASSES)[scores(table).argmax(axis=1)]


def predict_proba(table):
    """Return a matrix with each row's probability of each of CLASSES."""
    logits = scores(table)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)'''
REGRESSOR = '''\
def predict(table):
    """Return a prediction for each row."""
    return {}'''


def model_python(model: FittedModel) -> str:
    lines = ["", *(f"# {line}" for line in model.lines())]
    lines += [f"CLASSES = {list(model.classes)!r}"] if model.classes else []
    lines += [f"{name.upper()} = np.array({a.tolist()!r})" for name, a in model.arrays().items()]
    score = "scores(table)[:, 0]"
    score = f"np.exp({score}.clip(max={LARGEST_LOG}))" if model.link == "log" else score
    lines += [
        "\n",
        CLASSIFIER if model.classes else REGRESSOR.format(score),
        "\n",
        "def scores(table):",
        "    x = np.clip(transform(table), -LIMITS, LIMITS)  # so that nothing overflows",
        f"    return {LINEAR if isinstance(model.parameters, Linear) else BAYES}",
    ]
    title = "A model constructed by fcs-hpc. Call predict(table)."
    return python_module(model.features, title, lines)
