"""The functions that an exported C file carries with it, if it calls them."""

from fcs_hpc.formula.cautions import SEPARATOR

HELPERS = {
    "plog": "static double plog(double a) { return a == 0 ? 0 : log(fabs(a)); }",
    "least": "static double least(double a, double b) { return a < b || isnan(a) ? a : b; }",
    "greatest": "static double greatest(double a, double b) { return a > b || isnan(a) ? a : b; }",
    "above": "static double above(double a, double b) { return isunordered(a, b) ? NAN : a > b; }",
    "finite_or": "static double finite_or(double a, double b) { return isfinite(a) ? a : b; }",
    "append": f"""\
static void append(char *text, const char *more) {{
    strcat(strcat(text, *text ? "{SEPARATOR}" : ""), more);
}}""",
    "category": """\
typedef struct { const char *text; int any_case; double number; int position; } Spelling;

// The position of a cell's text or else of its number, however that is spelt, or `gap` + 1.
static double category(const char *cell, const Spelling spellings[], int gap) {
    if (!cell) return gap;
    char *end;
    double number = strtod(cell = unspaced(cell), &end);
    if (end == cell || *unspaced(end) || strpbrk(cell, "xX")) number = NAN;
    for (const Spelling *one = spellings; one->text; one++)
        if (one->number == number || matches(cell, one->text, one->any_case)) return one->position;
    return gap + 1;
}""",
    "duration": """\
// The seconds of 26:30, 1:05:30 pm, 2 days 03:04:05 or a plain number, or else NAN.
static double duration(const char *cell) {
    char *end;
    double days = 0, hours = strtod(cell = unspaced(cell), &end);
    if (end == cell || !*unspaced(end)) return end == cell ? NAN : hours;
    if (starts(end, " day")) {
        days = hours, cell = end + 4 + strspn(end + 4, "s, +");
        hours = strtod(cell, &end);
    }
    double seconds = *end == ':' ? 60 * strtod(end + 1, &end) : 0;
    seconds += *end == ':' ? strtod(end + 1, &end) : 0;
    const int afternoon = matches(end, "pm", 1), half = afternoon || matches(end, "am", 1);
    if (!half && *unspaced(end)) return NAN;
    seconds += 3600 * (half ? fmod(hours, 12) + 12 * afternoon : fabs(hours));
    return 86400 * days + (*cell == '-' ? -seconds : seconds);
}""",
    "moment": """\
// The seconds since 1970 of a date as in training, or as 2024-12-31 23:59:59, or else NAN.
static double moment(const char *cell, const char *format, int is_zoned, long first_year) {
    const double seconds = scanned(cell, format, is_zoned, first_year);
    return isnan(seconds) ? scanned(cell, "%Y-%m-%d %H:%M:%S", is_zoned, 0) : seconds;
}""",
    "scanned": """\
static double scanned(const char *cell, const char *format, int is_zoned, long first_year) {
    static const char *const MONTHS[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    static const char LETTERS[] = "YymdHIMSj";
    enum { YEAR, SHORT_YEAR, MONTH, DAY, HOUR, HOUR_OF_12, MINUTE, SECOND, DAY_OF_YEAR };
    long n[] = {1900, -1, 1, 1, 0, -1, 0, 0, 1}, afternoon = 0, fields = 0;
    for (cell = unspaced(cell); *format && *unspaced(cell); format++) {
        if (*format != '%') {
            if (*cell == *format || (*cell == 'T' && *format == ' ')) cell++;
            else if (*format == ':' || *format == '.') break;
            else return NAN;
        } else if (fields++, strchr(LETTERS, *++format)) {
            long *field = n + (strchr(LETTERS, *format) - LETTERS), digits = 0;
            const int most = *format == 'Y' ? 4 : *format == 'j' ? 3 : 2;
            for (*field = 0; digits < most && isdigit((unsigned char)*cell); digits++)
                *field = 10 * *field + *cell++ - '0';
            if (digits < (*format == 'Y' ? 4 : 1)) return NAN;
        } else if (*format == 'f') {
            cell += strspn(cell, "0123456789");
        } else {
            if (strchr("bB", *format)) n[MONTH] = 0;
            for (int m = 0; m < 12 && strchr("bB", *format); m++)
                if (starts(cell, MONTHS[m])) n[MONTH] = m + 1;
            if (*format == 'p') afternoon = starts(cell, "pm");
            while (isalpha((unsigned char)*cell)) cell++;
        }
    }
    if (*cell == '.') cell += strspn(cell, ".0123456789");
    cell = unspaced(cell);
    long ahead = 0;
    if (*cell == '+' || *cell == '-') {
        char *end;
        const long digits = strtol(cell + 1, &end, 10);
        ahead = end - cell > 3 ? digits / 100 * 60 + digits % 100 : 60 * digits;
        ahead = (*cell == '-' ? -60 : 60) * (ahead + (*end == ':' ? strtol(end + 1, NULL, 10) : 0));
    } else if (!matches(cell, "Z", 0) && !matches(cell, "UTC", 0) && !matches(cell, "GMT", 0)) {
        if (*cell || is_zoned) return NAN;
    }
    if (n[SHORT_YEAR] >= 0) n[YEAR] = first_year + (n[SHORT_YEAR] + 100 - first_year % 100) % 100;
    if (n[HOUR_OF_12] >= 0) n[HOUR] = n[HOUR_OF_12] % 12 + 12 * afternoon;
    if (*format && fields < (first_year ? 3 : 2)) return NAN;
    if (n[MONTH] < 1 || n[MONTH] > 12 || n[DAY] < 1 || n[DAY] > 31 || n[HOUR] > 23) return NAN;
    // Counted from March, a year has its leap day last.
    const long y = n[YEAR] - (n[MONTH] < 3), before = (153 * ((n[MONTH] + 9) % 12) + 2) / 5;
    const long days = 365 * y + y / 4 - y / 100 + y / 400 + before + n[DAY] + n[DAY_OF_YEAR];
    const long clock = 3600 * n[HOUR] + 60 * n[MINUTE] + n[SECOND] - is_zoned * ahead;
    return 86400.0 * (double)(days - 719470) + (double)clock;
}""",
    "starts": """\
static int starts(const char *cell, const char *word) {  // in either case
    while (*word && tolower((unsigned char)*cell) == *word) cell++, word++;
    return !*word;
}""",
    "lacks": """\
static int lacks(const char *cell) {
    for (int i = 0; cell && GAPS[i]; i++)
        if (matches(cell, GAPS[i], 0)) return 1;
    return !cell;
}""",
    "matches": """\
static int matches(const char *cell, const char *text, int any_case) {  // but for outer spaces
    for (cell = unspaced(cell); *text; cell++, text++)
        if (*text != (any_case && *cell >= 'A' && *cell <= 'Z' ? *cell + 32 : *cell)) return 0;
    return !*unspaced(cell);
}""",
    "unspaced": """\
static const char *unspaced(const char *cell) {
    for (int i = 0; SPACES[i]; i++)
        if (!strncmp(cell, SPACES[i], strlen(SPACES[i]))) cell += strlen(SPACES[i]), i = -1;
    return cell;
}""",
}
"""Each stands before those that it needs."""
