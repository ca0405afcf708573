"""Every number of the search that was tuned on tables, in one place."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """A price is in nats: what a part of a model has to gain in log-likelihood to be worth it."""

    log: float = 1.2
    log_of_tail: float = 1.2
    usual_power: float = 1.5
    """The price of a square, a root or a reciprocal."""
    power: float = 1.8
    shift: float = 0.7
    """The price of a fitted shift inside a logarithm."""
    exp: float = 2.5
    inverse: float = 3.5
    norm: float = 6.0
    parabola: float = 1.3
    hinge: float = 2.5
    steep_hinge: float = 6.0
    """What a hinge pays on top if it is a step in disguise."""
    step: float = 2.5
    step_places: float = 0.5
    """A step also pays this times the logarithm of the number of places where it could stand."""
    table: float = 1.0
    indicator: float = 0.5
    """An indicator pays this times the logarithm of the number of other categories."""
    summand: float = 3.0
    weight: float = 0.5
    product: float = 2.0
    """A product pays this times the square of its number of multiplications."""
    curved_factor: float = 1.0
    given_node: float = 0.5
    """The price of each node but the first in a formula to start from."""

    choice: float = 0.6
    """Using m of p columns costs this times the logarithm of p choose m."""
    picked: float = 1.0
    """A column pays for being chosen only while so many are left for each that is used."""
    link: float = 0.5
    """Each column of a product or a sum also costs this times the logarithm of m."""
    join_share: float = 0.25
    """Where terms are scarce, joining a column to a term costs this share of what a term gains."""
    packed: float = 3.0
    """The price of each term beyond the number of formulas that were asked for."""
    joined_table: float = 2.0
    """Joining a table counts as so many columns more."""
    repeat: float = 3.0
    """A numeric column pays this times the square of its number of further terms."""
    beside_table: float = 30.0
    """The price of an indicator whose column has a table too."""
    clustered_number: float = 2.5
    """Moulton's factor multiplies a term's price and this for each of its numbers."""
    long_rows: float = 30_000.0
    """On so many rows a form costs twice as much, since there any flaw is significant."""
    short_rows: float = 40.0
    """On so few it does too, since there the rows hardly tell one shape from another."""
    occam: float = 1.3
    free_nats: float = 1.8
    """Each fitted number pays `occam` times what a g-prior's Occam factor has beyond these nats."""
    least_number: float = 0.0
    """That is the least that it pays. Below 0, it is a discount among weak effects."""
    clear_wald: float = 4.0
    most_doubt: float = 0.0
    """That least rises by the log odds against so clear an effect in a column, up to this."""

    worth: float = 0.001
    """An awkward form has to explain this share of the target's variance, however many rows there
    are, or else `worth_left` of what the model leaves. That is for `usual_terms`, and
    less where the user allows more."""
    worth_left: float = 0.05
    usual_terms: int = 12
    awkward_product: float = 0.1
    """A weight in a sum is one awkward form. This share of one is for a product."""
    awkward_shape: float = 0.25
    """It is for a curved factor of a product, and for a shape that is seldom written."""
    awkward_repeat: float = 0.75
    """It is for each further curve of one column, in any term."""
    awkward_nesting: float = 3.0
    """It is for an exponential under a log link."""
    twin: float = 2.0
    """The price of a column that repeats an earlier one in another unit."""

    noisiness: float = 1.0
    """A term's price grows by this times the excess of its sandwich variance over the usual."""
    support: float = 15.0
    thinness: float = 1.5
    """A term that rests on r rows, fewer than `support`, pays this times log(support / r)."""

    wildness: float = 3.0
    """A term that can overshoot by r times what is tolerable pays this times log(r) squared."""
    tolerable: float = 2.0
    """In deviations of the target, unless the link is a logarithm or a logit."""
    tolerable_log: float = 0.5
    tolerable_logit: float = 20.0

    width: float = 0.55
    """The prior deviation of a z-score's coefficient, as a share of the target's deviation."""
    logit_width: float = 3.0
    """It is for a likelihood. That of a Cox model grows to the size of its coefficients."""
    logit: float = 2.5
    most_for_logit: float = 5.0
    """The prior deviation of what a rare term adds to a logit, and the most that this can cost."""

    counted_rows: float = 50.0
    """The prior of the dispersion of a rate of counts is so many rows with a dispersion of 1."""

    observed_share: float = 0.5
    """See `fill_parents` in kernels/terms/screen.h."""


class Effort(NamedTuple):
    """How hard a search tries."""

    main_leads: int
    product_leads: int
    """So many of the screen's best columns, and products, get all their shapes tested."""
    priced: int
    trials: int
    """So many of a step's best moves are priced in full, and so many of those are fitted."""
    sweeps: int
    """At most so often it goes over all terms of its best model again."""
    detour: int
    """By so many terms it may pass the most that a result can have."""
    patience: int = 2
    """It goes so many terms beyond the best size."""


TUNED = Tuning()
PROGNOSTIC = Tuning(log_of_tail=0.0, table=0.0, indicator=1.5, choice=1.6, picked=12.0,
                    short_rows=600.0, free_nats=2.6, least_number=-0.9, worth=3e-4,
                    most_doubt=1.4, logit_width=0.25)  # fmt: skip
"""It is for censored times, where most columns were picked for a known but weak effect. `worth` is
less because the partial likelihood has the logarithm of each risk set's size in it."""
THOROUGH = Effort(main_leads=4, product_leads=10, priced=12, trials=3, sweeps=4, detour=2)
QUICK = Effort(main_leads=2, product_leads=3, priced=8, trials=1, sweeps=1, detour=0)
"""It is enough for a fold, which only has to tell how many terms hold up."""
BRIEF = Effort(main_leads=2, product_leads=3, priced=8, trials=2, sweeps=2, detour=0, patience=0)
"""It goes on from a sample's model, on rows so many that each step counts."""
