"""A model as an R script."""

from fcs_hpc.formula.cautions import SEPARATOR
from fcs_hpc.formula.export.r import r_constants, r_source
from fcs_hpc.model.export.c import LINKS
from fcs_hpc.model.fitted import LARGEST_LOG, FittedModel

SCORES = """
scores <- function(table, extrapolate) {{
  x <- pmax(pmin(t(work(table, extrapolate)$features), LIMITS), -LIMITS)  # against overflow
  value <- do.call(cbind, lapply(seq_along(LEVELS), function(k) LEVELS[k] + colSums({})))
  {}
}}"""
LINEAR, BAYES = "SLOPES[k, ] * (x - ORIGINS)", "-((x - MEANS[k, ]) / DEVIATIONS[k, ])^2 / 2"
CLASSIFIER = """
predict <- function(table, extrapolate = EXTRAPOLATE)
  CLASSES[max.col(sweep(scores(table, extrapolate), 2, BARS), "first")]  # a cutoff moves a bar

predict_proba <- function(table, extrapolate = EXTRAPOLATE) {
  logits <- scores(table, extrapolate)
  `colnames<-`(prop.table(exp(logits - apply(logits, 1, max)), 1), CLASSES)
}"""
REGRESSOR = """
predict <- function(table, extrapolate = EXTRAPOLATE) {{
  value <- as.vector(scores(table, extrapolate))
  {}
}}"""
RISK = """
# Returns a matrix with each row's probability of an event by each of TIMES.
predict_risk <- function(table, extrapolate = EXTRAPOLATE)
  1 - exp(-outer(exp(predict(table, extrapolate)), HAZARDS))"""
CAUTION = f"""
# Returns each row's reasons to distrust its prediction. An ordinary row has empty text.
caution <- function(table, extrapolate = EXTRAPOLATE) {{
  found <- do.call(cbind, work(table, extrapolate)$cautions)
  apply(found, 1, function(row) paste(names(which(row)), collapse = "{SEPARATOR}"))
}}
"""


def model_r(model: FittedModel) -> str:
    constants = {name: array.tolist() for name, array in model.arrays().items()}
    constants |= {"classes": model.classes, "extrapolate": model.features.extrapolates}
    scores, value = "value", LINKS.get(str(model.link), "value")
    if model.thresholds:
        softplus = f"log1p(exp(pmin({{0}}, {LARGEST_LOG})))"
        scores = f"cbind({', '.join(model.thresholds.class_texts(scores, softplus, repr))})"
    value += " * work(table, extrapolate)$exposure" * bool(model.features.encoding.layout.exposure)
    lines = [
        *(f"# {line}" for line in model.of_features.equation_lines()),
        *r_constants(constants),
        CLASSIFIER if model.classes else REGRESSOR.format(value),
        *[RISK] * bool(model.horizons),
        SCORES.format(LINEAR if model.link else BAYES, scores),
        CAUTION,
    ]
    return r_source(model.features, lines)
