/* This path's kernels for models of terms. */
#include "terms/leverage.h"
#include "terms/screen.h"

static fcs_fitter *create(const fcs_rows *rows) {
    enum { BYTES = (sizeof(fcs_fitter) + FCS_ALIGNMENT) / FCS_ALIGNMENT * FCS_ALIGNMENT };
    fcs_fitter *f = aligned_alloc(FCS_ALIGNMENT, BYTES);
    if (!f) return NULL;
    memset(&f->rows, 0,
           sizeof *f - offsetof(fcs_fitter, rows)); /* the tape's pages stay untouched */
    f->rows = *rows;
    SUM(f->mass, rows->padded, AT(rows->weights));
    return f;
}

static void destroy(fcs_fitter *f) {
    fcs_release(&f->arena);
    free(f->columns);
    free(f->spare);
    free(f);
}

static int fit(fcs_fitter *f, fcs_model *model) {
    f->model = *model;
    int status = lay_out(f);
    if (status == FCS_FITTED) status = minimise(f);
    if (status == FCS_FITTED && !is_as_given(f)) assess(f);
    *model = f->model;
    return status;
}

static int evaluate_all(fcs_fitter *f, const uint64_t *programs, int64_t length, int count,
                        const double *levels, double *values) {
    const uint64_t *at = programs;
    for (int k = 0; k < count; k++)
        if (!evaluate_next(f, &at, programs + length, levels, of_output(f, values, k)))
            return FCS_MALFORMED;
    return FCS_FITTED;
}

const fcs_term_kernels FCS_EXPORT(fcs_terms) = {create,     destroy, fit,   evaluate_all,
                                                row_losses, gains,   screen};
