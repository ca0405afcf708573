"""Formulas as an R script that needs no package. It spells each operator as C does."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fcs_hpc.formula.export.c import CLanguage
from fcs_hpc.formula.export.categories import SPACES, Categories
from fcs_hpc.formula.export.date_formats import DateFormat
from fcs_hpc.formula.export.steps import write_exposure, write_steps
from fcs_hpc.formula.text import name_text
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading.numerals import GAPS, GAPS_AMONG_NUMBERS, SPACERS, UNITS

HELPERS = r"""
# Returns a matrix of the features. An undefined one takes its inputs held to their training range.
transform <- function(table) {
  values <- work(table, TRUE)$features
  ifelse(is.na(values), work(table, FALSE)$features, values)
}

pow <- `^`; fabs <- abs; least <- pmin; greatest <- pmax; NAN <- NA_real_
above <- function(a, b) as.numeric(a > b)
plog <- function(a) log(ifelse(a == 0, 1, abs(a)))
finite_or <- function(a, other) ifelse(is.finite(a), a, other)

cells <- function(table, name) {
  found <- intersect(c(name, make.names(name)), names(table))  # read.csv changes some names
  if (length(found)) table[[found[1]]] else stop("The table lacks the column ", name)
}
text_of <- function(x) trimws(ifelse(is.na(x), "", enc2utf8(as.character(x))), whitespace = SPACES)
checked <- function(values, text, gaps) {
  unread <- is.na(values) & !gaps
  if (any(unread)) stop("Cannot read ", text[unread][1]) else ifelse(gaps, NAN, values)
}

number <- function(x, is_duration) {
  if (inherits(x, "difftime")) return(as.numeric(x, units = "secs"))
  if (is.numeric(x) || is.logical(x)) return(as.numeric(x))
  text <- tolower(text_of(x))
  plain <- gsub(DRESSING, "", gsub("[(\u2212]", "-", sub("^true$", "1", sub("^false$", "0", text))))
  plain <- chartr(MARKS, ".,", plain)
  plain <- ifelse(grepl("^[+-]?[1-9][0-9,]*,\\d{3}(\\.|$)", plain), gsub(",", "", plain), plain)
  values <- as.numeric(paste0(plain, ifelse(grepl("%", text), PERCENT, "")))
  checked(if (is_duration) seconds(text, values) else values, text, text %in% NUMBER_GAPS)
}

seconds <- function(text, plain) {
  form <- "^(?:(-?\\d+) days?,? ?\\+?)?(?:(-?)(\\d+):(\\d\\d)(?::([0-9.]+))? ?([ap]m)?)?$"
  part <- function(k) sub(form, paste0("\\", k), text, perl = TRUE)
  value <- function(k) ifelse(part(k) == "", 0, as.numeric(part(k)))
  hours <- ifelse(part(6) == "", value(3), value(3) %% 12 + 12 * (part(6) == "pm"))
  clock <- (hours * 3600 + value(4) * 60 + value(5)) * ifelse(part(2) == "-", -1, 1)
  ifelse(grepl(form, text, perl = TRUE), value(1) * 86400 + clock, plain)
}

# Returns each cell's position, from 0. An unseen category comes after the gap.
category <- function(x, gap, needs_text, exact, words, numbers) {
  if (needs_text && is.numeric(x)) stop("Two categories are one number. Read them as characters.")
  text <- text_of(x)
  if (is.logical(x) && !any(c("true", "false") %in% names(words))) text <- substr(text, 1, 1)
  if ("na" %in% names(words) && is.character(x)) text[is.na(x)] <- "NA"  # as read.csv lost it
  find <- function(keys, known, at, other) ifelse(keys %in% known, at[match(keys, known)], other)
  found <- find(as.numeric(text), as.numeric(names(numbers)), numbers, gap + 1)
  find(text, names(exact), exact, find(tolower(text), names(words), words, found))
}

# Returns seconds since 1970. 2024-12-31 23:59:59 is read whatever the format.
moment <- function(x, form, is_zoned, first_year) {
  if (is_zoned && inherits(x, "POSIXt")) return(floor(as.numeric(x)))
  locale <- Sys.getlocale("LC_TIME"); on.exit(Sys.setlocale("LC_TIME", locale))
  Sys.setlocale("LC_TIME", "C")
  text <- text_of(x)
  own <- strptime(text, form, "UTC")
  if (grepl("%y", form)) own$year <- first_year - 1900L + (own$year + 1900L - first_year) %% 100L
  values <- ifelse(grepl("^\\d{4}-", text) & !startsWith(form, "%Y"), NAN, as.POSIXct(own))
  for (rest in c("", ":00", " 00:00:00", "-01 00:00:00")) {
    iso <- as.POSIXct(paste0(sub("T", " ", text), rest), "UTC", format = "%Y-%m-%d %H:%M:%S")
    values <- ifelse(is.na(values) & grepl("^\\d{4}-", text), iso, values)
  }
  zone <- sub("^.*:.*([+-])(\\d\\d):?(\\d\\d)?$", "\\1\\2\\300", sub("(Z|UTC|GMT)$", "+00", text))
  ahead <- as.numeric(substr(zone, 1, 5))  # as -530 for -05:30
  ahead <- 60 * (ahead - 40 * trunc(ahead / 100))
  checked(if (is_zoned) values - ahead else values, text, text %in% GAPS)
}
"""


class RLanguage(CLanguage):
    """Each expression is a column of a whole data frame. Nothing is NA."""

    is_nothing = "is.na({})".format
    when = "ifelse({}, {}, {})".format
    either = " | ".join
    held = "if (extrapolate) {0} else pmax({1}, pmin({0}, {2}))".format

    def step(self, name: str, expression: str) -> str:
        self.lines.append(f"v{len(self.lines)} <- {expression}  # {name_text(name)}")
        return f"v{len(self.lines) - 1}"

    def number(self, column: str, is_duration: bool, gap_numbers: Sequence[float]) -> str:
        value = _read("number", column, is_duration)
        return (
            self.when(f"{value} %in% {r_value(gap_numbers)}", "NAN", value)
            if gap_numbers
            else value
        )

    def category(self, column: str, categories: Categories) -> str:
        tables = categories.in_each_form(), categories.in_lower_case(), categories.numbers
        return _read("category", column, categories.gap, categories.needs_text, *tables)

    def moment(self, column: str, form: str) -> str:
        fields, *more = DateFormat.of(form).checked(column, "R")
        return _read("moment", column, fields.replace(".%f", ""), *more)

    def pick(self, name: str, position: str, values: Sequence[float]) -> str:
        return f"{r_value(values)}[{position} + 1]"

    def remainder(self, value: str, divisor: int) -> str:
        return f"({value}) %% {divisor}"


def r_source(features: FeatureSet, model: Sequence[str] = ()) -> str:
    """`model` is the lines of code that predict from what `work` returns."""
    language, layout = RLanguage(), features.encoding.layout
    outputs, cautions = write_steps(features, language, holds=True, cautions=bool(model))
    named = zip(map(r_value, features.output_names), outputs, strict=True)
    results = {
        "features": f"cbind({', '.join(f'{name} = {one}' for name, one in named)})",
        "cautions": f"list({', '.join(f'{r_value(text)} = {rows}' for text, rows in cautions)})",
        "exposure": "".join(write_exposure(features, language) if model else []) or "1",
    }
    gaps = GAPS.union(layout.missing)
    constants = {
        "GAPS": sorted(gaps),
        "NUMBER_GAPS": sorted(GAPS_AMONG_NUMBERS.union(map(str.lower, gaps))),
        "SPACES": f"[{SPACES}]",
        "DRESSING": f"[{SPACERS}{UNITS})]",
        "MARKS": ",." if layout.decimal == "," else ".,",
        "PERCENT": "e-2" * (layout.percent != 1),
    }
    lines = [
        "# Constructed by fcs-hpc. Its functions take a data frame. So that they mask none of R's:",
        '#   model <- new.env(); source("model.R", local = model); model$transform(table)',
        *map("# {} = {}".format, features.names, features.texts),
        *model,
        "work <- function(table, extrapolate) suppressWarnings({",
        *(f"  {line}" for line in language.lines),
        "  list(" + ",\n    ".join(f"{name} = {one}" for name, one in results.items()) + ")",
        "})\n",
        *r_constants(constants),
        HELPERS,
    ]
    return "\n".join(lines)


def r_constants(values: Mapping[str, Any]) -> Iterable[str]:
    return (f"{name.upper()} <- {r_value(one)}" for name, one in values.items())


def r_value(value: Any) -> str:
    """A mapping is a named vector, and a list of lists is a matrix."""
    if isinstance(value, str):
        escaped = re.sub(r'[^ -~]|["\\]', lambda one: f"\\U{{{ord(one[0]):x}}}", value)
        return f'"{escaped}"'
    if isinstance(value, Mapping):
        return f"setNames({r_value([*value.values()])}, {r_value([*map(str, value)])})"
    if isinstance(value, Sequence):
        maker = "rbind" if value and isinstance(value[0], list) else "c"
        return f"{maker}({', '.join(map(r_value, value))})" if value else "numeric()"
    return str(value).upper() if isinstance(value, bool) else repr(value)


def _read(function: str, column: str, *arguments: Any) -> str:
    return f"{function}(cells(table, {r_value(column)}), {', '.join(map(r_value, arguments))})"
