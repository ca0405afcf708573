"""One fitted value for each category of a column, as in `carat**1.9 * k[clarity]`.

To a search such a level is one more input, whose value in each row was fitted without that row's
fold. The stages in stages/levels.py fit the values anew to the formulas that the search finds.

Nothing here uses BLAS or NumPy's exp, whose last bits depend on the processor.
"""
