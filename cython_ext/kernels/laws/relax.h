/* Sets a law's numbers free, for a fit. */
#ifndef FCS_LAWS_RELAX_H
#define FCS_LAWS_RELAX_H

#include "fit.h"

static int count_free(const law *l) {
    int count = 0;
    for (int i = 0; i < l->count; i++) count += l->at[i].free;
    return count;
}

/* Frees a term's coefficient and its columns' powers, and gives it the `offered` columns. */
static void relax_term(const rows *r, law *l, int term, uint32_t offered) {
    l->at[term].free = 1;
    FOR_CHILDREN(l, term, c)
        if (l->at[c].kind == LAW_COLUMN && has(r->unsigned_columns, l->at[c].column))
            l->at[c].free = 1;
    offered &= positive_columns(r);
    for (int j = 0, free = offered ? count_free(l) : 0; offered >> j && free < MOST_FREE - 4; j++)
        if (has(offered, j) && column_in(l, term, j) < 0) free += raise_column(l, term, j, 0, 1);
}

static void relax(const rows *r, law *l, uint32_t offered) {
    for (int offers = 0; offers < 1 + (offered != 0); offers++) /* what it has comes first */
        for (int i = 0; i < l->count; i++)
            if (l->at[i].kind == LAW_TERM && !is_pivot(l, i))
                relax_term(r, l, i, offers ? offered : 0);
}

#endif
