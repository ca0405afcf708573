"""A model as a C99 file."""

from itertools import count
from typing import Any

from fcs_hpc.formula.export.c import ROW, c_function, c_source, c_strings
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel
from fcs_hpc.model.parameters import Linear

LINKS = {
    "log": f"exp(least(value, {LARGEST_LOG}))",
    "floored": "greatest(value, 0)",
    "fraction": "1 / (1 + exp(-value))",
}
LINEAR = "scores[c] += SLOPES[c][j] * (x[j] - ORIGINS[j]);"
BAYES = "scores[c] -= pow((x[j] - MEANS[c][j]) / DEVIATIONS[c][j], 2) / 2;"
CLASSIFIER = f"""\
// Fills in the probability of each of CLASSES, and returns the position of the likeliest.
// A row without a prediction gets NAN and -1, and NULL from `predict`.
int predict_proba({ROW}, double probabilities[]) {{
    double scores[N_CLASSES], total = 0;
    int best = 0;
    score(numbers, texts, scores);
    for (int c = 0; c < N_CLASSES; c++)
        if (scores[c] - BARS[c] > scores[best] - BARS[best]) best = c;  // a cutoff moves a bar
    for (int c = 0; c < N_CLASSES; c++) total += probabilities[c] = exp(scores[c] - scores[best]);
    for (int c = 0; c < N_CLASSES; c++) probabilities[c] /= total;
    return isnan(total) ? -1 : best;
}}

const char *predict({ROW}) {{
    double probabilities[N_CLASSES];
    const int best = predict_proba(numbers, texts, probabilities);
    return best < 0 ? NULL : CLASSES[best];
}}
"""
RISK = f"""\
// Fills in the probability of an event by each of TIMES.
void predict_risk({ROW}, double risks[]) {{
    const double value = predict(numbers, texts);
    for (int t = 0; t < (int)(sizeof TIMES / sizeof *TIMES); t++)
        risks[t] = 1 - exp(-HAZARDS[t] * {LINKS["log"]});
}}
"""
CAUTION = f"""\
// Fills in the reasons to distrust a row's prediction. An ordinary row has empty text.
void caution({ROW}, char text[CAUTION_SIZE]) {{
    double features[N_FEATURES];
    text[0] = 0;
    work(numbers, texts, EXTRAPOLATE, features, text);
}}
"""


def model_c(model: FittedModel) -> str:
    arrays = model.arrays()
    lines = [f"// {line}" for line in model.of_features.equation_lines()]
    lines.append(f"enum {{ EXTRAPOLATE = {int(model.features.extrapolates)} }};")
    if model.classes:
        lines.append(f"const char *const CLASSES[] = {c_strings(map(str, model.classes))};")
        lines.append(f"enum {{ N_CLASSES = {len(model.classes)} }};")
    for name, array in arrays.items():
        shape = "".join(f"[{length}]" for length in array.shape)
        lines.append(f"static const double {name.upper()}{shape} = {_braced(array.tolist())};")
    score = [
        "double x[N_FEATURES];",
        "const int is_read = work(numbers, texts, EXTRAPOLATE, x, NULL);",
        "for (int j = 0; j < N_FEATURES; j++)",
        "    x[j] = is_read ? greatest(least(x[j], LIMITS[j]), -LIMITS[j]) : NAN;",
        f"for (int c = 0; c < {len(arrays['levels'])}; c++) {{",
        "    scores[c] = LEVELS[c];",
        "    for (int j = 0; j < N_FEATURES; j++)",
        f"        {LINEAR if isinstance(model.parameters, Linear) else BAYES}",
        "}",
    ]
    if model.thresholds:
        texts = model.thresholds.class_texts(
            "value", f"log1p(exp(least({{0}}, {LARGEST_LOG})))", repr
        )
        score += [
            "const double value = scores[0];",
            *map("scores[{}] = {};".format, count(), texts),
        ]
    lines += ["", c_function(f"static void score({ROW}, double scores[])", score)]
    value = LINKS.get(str(model.link), "value")
    value += " * exposure(numbers, texts)" if model.features.encoding.layout.exposure else ""
    body = ["double value;", "score(numbers, texts, &value);", f"return {value};"]
    lines.append(CLASSIFIER if model.classes else c_function(f"double predict({ROW})", body))
    return c_source(model.features, "\n".join([*lines, *[RISK] * bool(model.horizons), CAUTION]))


def _braced(values: Any) -> str:
    return repr(values).replace("[", "{").replace("]", "}")
