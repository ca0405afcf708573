"""Small random edits of a program, with constants on the scale of the subtree that they join.

Scales come from a probe, a few rows of the table. Nothing here calls a C library's log or pow,
whose last bit may differ between machines.
"""

import numpy as np

from libc.math cimport fabs, isfinite, ldexp, rint
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove

from fcs_hpc._core.definitions cimport MOST_PARAMETERS, Reading
from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport (
    FCS_ADD, FCS_AQ, FCS_ASIN, FCS_COS, FCS_DIV, FCS_EXP, FCS_LN, FCS_MUL,
    FCS_OPERATOR_TAG, FCS_POW, FCS_ROOT, FCS_SIN, FCS_SUB, FCS_TANH, fcs_arity,
    fcs_below, fcs_constant, fcs_height, fcs_is_column, fcs_is_constant, fcs_number,
    fcs_subtree_end, fcs_symbol, fcs_uniform, fcs_value,
)
from fcs_hpc._core.rules cimport Rules, fcs_dimension, fcs_same_dimension
from fcs_hpc._core.space cimport Space

cdef enum:
    TUNE, CHANGE, GROW, CUT, REPLACE, MOVES
    ATTEMPTS = 20
    CALL_HEIGHT = 8  # by which a program with calls of defined operators may be higher
    MOST_FACTORS = 3  # in the product of columns that mends a dimension
    PRODUCT_DRAWS = 40  # for each number of factors
    EXACT_POWERS = 22  # of ten, in a double

cdef double[MOVES] MOVE_SHARES = [0.2, 0.25, 0.3, 0.1, 0.15]
cdef Tree NO_TREE = Tree(NULL, 0)

# The chance that an edit...
cdef double CUTS_TO_FIT = 0.5        # that makes a program a little too long also cuts it elsewhere
cdef double CUTS_TWICE = 0.25        # that cuts does so twice, which removes terms that cancel
cdef double REPAIRS = 0.85           # adapts the constants above it
cdef double BORROWS = 0.15           # takes its new piece from another chain
cdef double TAKES_COLUMN = 0.7       # otherwise takes a bare column, and not a small formula
cdef double CALLS = 0.3              # grows by a defined operator, if there is one
cdef double FILLS_CONSTANT = 0.65    # makes a further argument of that a constant
cdef double MENDS_SHORTER = 0.8      # mends the shorter of two unlike operands
cdef double SEEKS_TARGET = 0.5       # gives the target's dimension to a program without it
cdef double ONLY_SHIFTS = 0.1        # grows by adding a constant
cdef double ONLY_SCALES = 0.05       # grows by multiplying with one
cdef double JOINS_BARE = 0.6         # joins a piece without a constant
cdef double ADDS_UNLIKE_BARE = 0.1   # does so in a sum, though the scales differ widely
cdef double PUTS_PIECE_FIRST = 0.25  # divides the piece by the tree
cdef double SWAPS = 0.3              # swaps the operands of an operator that it changes
cdef double SHIFTS_BESIDE = 0.3      # puts a shifted tree's zero outside its values
cdef double SHIFTS_BELOW = 0.6       # and then below them
cdef double COMPARES_PIECE = 0.25    # takes the min or max with a piece, and not with a constant
cdef double NEGATES_POWER = 0.3      # raises to a negative power
cdef double STEPS_BY_SPREAD = 0.7    # tunes an offset on the scale of the subtree that it shifts


cdef inline Tree subtree(Tree tree, int64_t at) noexcept nogil:
    return Tree(tree.symbols + at, fcs_subtree_end(tree.symbols, at) - at)


cdef inline bint is_sum(fcs_symbol symbol) noexcept nogil:
    return symbol == FCS_OPERATOR_TAG + FCS_ADD or symbol == FCS_OPERATOR_TAG + FCS_SUB


cdef inline bint is_product(fcs_symbol symbol) noexcept nogil:
    return symbol == FCS_OPERATOR_TAG + FCS_MUL


cdef fcs_symbol rounded(double value, double step) noexcept nogil:
    """The constant with the fewest decimals that resolve `step`."""
    cdef double power = 1, result = value
    cdef int _
    for _ in range(EXACT_POWERS):
        if step * power < 1:
            power *= 10
        elif step >= 10 * power:
            power *= 10
        else:
            result = rint(value * power) / power if step < 1 else rint(value / power) * power
            break
    return fcs_constant(result + 0.0 if isfinite(result) else 1)


cdef inline fcs_symbol weight(double value) noexcept nogil:
    return rounded(value, fabs(value) / 32)


cdef int64_t sibling_of(Tree tree, int64_t at, int64_t* parent) noexcept nogil:
    """Where the other operand of this node's parent starts, or -1. The root has parent -1."""
    cdef int64_t i, waiting = 0
    parent[0] = -1
    for i in range(at - 1, -1, -1):
        waiting += fcs_arity(tree.symbols[i]) - 1
        if waiting >= 0:
            parent[0] = i
            if fcs_arity(tree.symbols[i]) == 1:
                return -1
            return fcs_subtree_end(tree.symbols, at) if at == i + 1 else i + 1
    return -1


cdef class Editor:
    def __cinit__(
        self, Space space not None, Evaluator probe not None, int64_t max_nodes, int64_t features,
        Rules rules=None,
    ):
        if not 1 <= max_nodes <= MOST_NODES or probe.columns != space.columns:
            raise ValueError("max_nodes is out of range, or the probe has other columns")
        if rules is not None and rules.dimensions.shape[0] != space.columns:
            raise ValueError("the rules are for other columns")
        self.space, self.probe, self.max_nodes, self.rules = space, probe, max_nodes, rules
        self.definitions = None if rules is None else rules.definitions
        self.priced = np.zeros(features * max_nodes + ROOM, np.uint64)
        for i in range(space.operators.shape[0]):
            self.allowed |= 1 << fcs_number(space.operators[i])

    cdef int64_t invent(self, uint64_t* stream, fcs_symbol* out) noexcept nogil:
        cdef fcs_symbol room[ROOM]
        self.stream, self.donor, self.out, self.length = stream, NO_TREE, out, 0
        self.put_tree(self.piece(room))
        if not self.fits():
            self.length = 0
            self.put(self.column())
        return self.length

    cdef int64_t edit(self, uint64_t* stream, Tree parent, Tree donor, fcs_symbol* out) noexcept nogil:
        cdef fcs_symbol room[ROOM]
        cdef int _, move
        cdef double draw
        self.stream, self.donor, self.out = stream, donor, out
        for _ in range(ATTEMPTS):
            draw, move = fcs_uniform(stream), 0
            while move < MOVES - 1 and draw >= MOVE_SHARES[move]:
                draw -= MOVE_SHARES[move]
                move += 1
            if move == TUNE:
                if not self.tune_constant(parent):
                    continue
            else:
                self.restructure(parent, move)
                if (
                    self.max_nodes < self.length <= self.max_nodes + 4 and self.chance(CUTS_TO_FIT)
                    or move == CUT and self.length <= self.max_nodes and self.chance(CUTS_TWICE)
                ):
                    memcpy(room, out, self.length * sizeof(fcs_symbol))
                    self.restructure(Tree(&room[0], self.length), CUT)
                if self.rules is not None and self.rules.has_units:
                    self.mend_units()
            if self.fits() and (
                self.length != parent.length
                or memcmp(out, parent.symbols, self.length * sizeof(fcs_symbol))
            ):
                return self.length
        return self.invent(stream, out)

    cdef Tree as_priced(self, Tree set) noexcept nogil:
        cdef Reading reading
        cdef int64_t length = 0, start = 0
        if self.definitions is None:
            return set
        while start < set.length:
            self.definitions.read(set.symbols + start, &reading)
            memcpy(&self.priced[length], reading.priced, reading.priced_length * sizeof(fcs_symbol))
            length += reading.priced_length
            start = fcs_subtree_end(set.symbols, start)
        return Tree(&self.priced[0], length)

    cdef bint fits(self) noexcept nogil:
        """Whether the new program keeps to the limits and to the user's rules."""
        cdef int height = self.space.height + CALL_HEIGHT * (self.definitions is not None)
        return (
            self.length <= self.max_nodes
            and 0 <= fcs_height(self.out, self.length, self.space.columns, NULL) <= height
            and (self.rules is None or self.rules.admits(self.out, self.length))
        )

    cdef bint chance(self, double share) noexcept nogil:
        return fcs_uniform(self.stream) < share

    cdef double factor(self, int least, int greatest) noexcept nogil:
        """Between two powers of two, about evenly on a logarithmic scale."""
        cdef int exponent = least + <int>fcs_below(self.stream, greatest - least)
        return ldexp(1 + fcs_uniform(self.stream), exponent)

    cdef double sign(self) noexcept nogil:
        return 1 if self.chance(0.5) else -1

    cdef bint allows(self, int operation) noexcept nogil:
        return self.allowed >> operation & 1

    cdef fcs_symbol column(self) noexcept nogil:
        return self.space.column(self.stream)

    cdef Scale scale_of(self, Tree tree) noexcept nogil:
        cdef int64_t i, rows = self.probe.rows
        cdef const double* x = self.probe.kernels.evaluate(
            self.probe.state, tree.symbols, tree.length, False
        )
        if not x:
            return Scale(0, 1, 0, 0, 1)
        cdef Scale scale = Scale(0, 0, x[fcs_below(self.stream, rows)], x[0], x[0])
        for i in range(rows):
            scale.centre += x[i]
            scale.least, scale.greatest = min(scale.least, x[i]), max(scale.greatest, x[i])
        scale.centre /= rows
        for i in range(rows):
            scale.spread += fabs(x[i] - scale.centre)
        scale.spread /= rows
        if not isfinite(scale.spread):
            return Scale(0, 1, 0, 0, 1)
        if scale.least == scale.greatest or not scale.spread:
            scale.spread = fabs(scale.centre) or 1
        return scale

    cdef void put(self, fcs_symbol symbol) noexcept nogil:
        self.out[self.length] = symbol
        self.length += 1

    cdef void put_tree(self, Tree tree) noexcept nogil:
        memcpy(self.out + self.length, tree.symbols, tree.length * sizeof(fcs_symbol))
        self.length += tree.length

    cdef void put_scaled(self, Tree tree, double factor) noexcept nogil:
        if self.allows(FCS_MUL):
            self.put(FCS_OPERATOR_TAG + FCS_MUL)
            self.put(weight(factor))
        self.put_tree(tree)

    cdef void put_shifted(self, Tree tree, bint keep_sign) noexcept nogil:
        """Move the tree's zero to among its values, or to beside them."""
        cdef Scale scale = self.scale_of(tree)
        cdef double zero = scale.sample + scale.spread * (fcs_uniform(self.stream) - 0.5)
        cdef double gap = scale.spread * self.factor(-2, 4)
        if keep_sign or self.chance(SHIFTS_BESIDE):
            zero = scale.least - gap if self.chance(SHIFTS_BELOW) else scale.greatest + gap
        if self.allows(FCS_ADD) or self.allows(FCS_SUB):
            self.put(FCS_OPERATOR_TAG + (FCS_ADD if self.allows(FCS_ADD) else FCS_SUB))
            self.put_tree(tree)
            self.put(rounded(-zero if self.allows(FCS_ADD) else zero, scale.spread / 8))
        else:
            self.put_tree(tree)

    cdef void put_function_of(self, int operation, Tree tree) noexcept nogil:
        self.put(FCS_OPERATOR_TAG + operation)
        if self.chance(0.5):
            self.put_tree(tree)
        elif operation == FCS_EXP:
            self.put_scaled(tree, self.sign() * self.factor(-3, 2) / self.scale_of(tree).spread)
        elif operation in (FCS_ROOT, FCS_LN):
            self.put_positive(tree)
        elif operation in (FCS_TANH, FCS_SIN, FCS_COS, FCS_ASIN):
            self.put_squeezed(tree)
        else:
            self.put_shifted(tree, False)

    cdef void put_positive(self, Tree tree) noexcept nogil:
        """Move the tree's zero to below its values."""
        cdef Scale scale = self.scale_of(tree)
        if self.allows(FCS_ADD):
            self.put(FCS_OPERATOR_TAG + FCS_ADD)
        self.put_tree(tree)
        if self.allows(FCS_ADD):
            self.put(rounded(scale.spread * self.factor(-2, 4) - scale.least, scale.spread / 8))

    cdef void put_squeezed(self, Tree tree) noexcept nogil:
        """Scale the tree to a spread near 1, around 0 or around one of its values."""
        if self.allows(FCS_MUL):
            self.put(FCS_OPERATOR_TAG + FCS_MUL)
            self.put(weight(self.factor(-2, 2) / self.scale_of(tree).spread))
        if self.chance(0.5):
            self.put_tree(tree)
        else:
            self.put_shifted(tree, False)

    cdef void put_joined(self, int operation, Tree tree, Tree piece) noexcept nogil:
        cdef double ratio
        cdef Scale scale
        cdef bint comparable, divides = operation == FCS_DIV
        self.put(FCS_OPERATOR_TAG + operation)
        if is_sum(FCS_OPERATOR_TAG + operation):
            ratio = self.scale_of(tree).spread / self.scale_of(piece).spread
            comparable = 0.5 < ratio < 16
            self.put_tree(tree)
            if self.chance(JOINS_BARE if comparable else ADDS_UNLIKE_BARE):
                self.put_tree(piece)
            else:
                self.put_scaled(piece, ratio * self.factor(-4, 1))
            return
        if operation == FCS_POW:
            self.put_tree(tree)
            self.put(weight(self.factor(-2, 2) * (-1 if self.chance(NEGATES_POWER) else 1)))
            return
        if is_comparison(FCS_OPERATOR_TAG + operation):
            self.put_tree(tree)
            if self.chance(COMPARES_PIECE):
                self.put_tree(piece)
            else:
                scale = self.scale_of(tree)
                self.put(rounded(scale.sample, scale.spread / 8))
            return
        if operation != FCS_MUL and self.chance(PUTS_PIECE_FIRST):
            tree, piece = piece, tree
        self.put_tree(tree)
        if self.chance(JOINS_BARE):
            self.put_tree(piece)
        else:
            self.put_shifted(piece, divides)

    cdef void put_grown(self, Tree tree, Tree piece) noexcept nogil:
        cdef fcs_symbol operation = self.space.operator(self.stream)
        if fcs_arity(operation) == 1 and self.chance(0.5):
            operation = self.space.operator(self.stream)
        if self.definitions is not None and self.chance(CALLS):
            self.put_call(tree, piece)
        elif self.chance(ONLY_SHIFTS):
            self.put_shifted(tree, False)
        elif self.length and self.chance(ONLY_SCALES):
            self.put_scaled(tree, self.factor(-2, 2))
        elif fcs_arity(operation) == 1:
            self.put_function_of(fcs_number(operation), tree)
        else:
            self.put_joined(fcs_number(operation), tree, piece)

    cdef void put_call(self, Tree tree, Tree piece) noexcept nogil:
        """A defined operator with the tree as its first argument, unless that is too long."""
        cdef Tree arguments[MOST_PARAMETERS]
        cdef fcs_symbol constants[MOST_PARAMETERS]
        cdef fcs_symbol symbol
        cdef int64_t i, start = self.length, number = fcs_below(self.stream, self.definitions.count)
        arguments[0] = tree
        for i in range(1, self.definitions.counts[number]):  # each may be a level or an exponent
            constants[i] = weight(
                self.factor(-2, 2) * (self.scale_of(tree).sample if self.chance(0.5) else 1)
            )
            arguments[i] = Tree(&constants[i], 1) if self.chance(FILLS_CONSTANT) else piece
        for i in range(self.definitions.starts[number], self.definitions.starts[number + 1]):
            symbol = self.definitions.bodies[i]
            self.put_tree(arguments[fcs_number(symbol)] if fcs_is_column(symbol) else Tree(&symbol, 1))
            if self.length - start > self.max_nodes:
                self.length = start
                self.put_tree(tree)
                return

    cdef void put_changed(self, Tree tree) noexcept nogil:
        """The tree with another symbol at its root."""
        cdef int _, arity = fcs_arity(tree.symbols[0])
        cdef fcs_symbol symbol = tree.symbols[0] if arity else self.column()
        cdef fcs_symbol drawn
        for _ in range(ATTEMPTS if arity else 0):
            drawn = self.space.operator(self.stream)
            if fcs_arity(drawn) == arity:
                symbol = drawn
                break
        self.put(symbol)
        if arity == 2 and self.chance(SWAPS):
            self.put_tree(subtree(tree, fcs_subtree_end(tree.symbols, 1)))
            self.put_tree(subtree(tree, 1))
        else:
            self.put_tree(Tree(tree.symbols + 1, tree.length - 1))

    cdef Tree piece(self, fcs_symbol* room) noexcept nogil:
        """A part of the donor, a column, or a small formula, which is written to `room`."""
        cdef Tree part
        cdef fcs_symbol first = self.column(), second = self.column()
        cdef fcs_symbol* out = self.out
        cdef int64_t length = self.length
        if self.donor.length and self.chance(BORROWS):
            part = subtree(self.donor, fcs_below(self.stream, self.donor.length))
            if not fcs_is_constant(part.symbols[0]) and part.length <= self.max_nodes:
                return part
        self.out, self.length = room, 0
        if self.chance(TAKES_COLUMN):
            self.put(first)
        else:
            self.put_grown(Tree(&first, 1), Tree(&second, 1))
        part = Tree(&room[0], self.length)
        self.out, self.length = out, length
        return part

    cdef bint tune_constant(self, Tree parent) noexcept nogil:
        cdef int64_t i, at = -1, above, constants = 0
        for i in range(parent.length):
            if fcs_is_constant(parent.symbols[i]):
                constants += 1
                if not fcs_below(self.stream, constants):
                    at = i
        if at < 0:
            return False
        cdef double value = fcs_value(parent.symbols[at]), step = fabs(value) or 1
        cdef int64_t sibling = sibling_of(parent, at, &above)
        cdef bint shifts = sibling >= 0 and (
            is_sum(parent.symbols[above]) or is_comparison(parent.symbols[above])
        )
        if shifts and self.chance(STEPS_BY_SPREAD):
            step = self.scale_of(subtree(parent, sibling)).spread
        step *= self.factor(-7, 1)
        self.length = 0
        self.put_tree(parent)
        self.out[at] = rounded(value + self.sign() * step, step)
        return True

    cdef void restructure(self, Tree parent, int move) noexcept nogil:
        cdef fcs_symbol room[ROOM]
        cdef int64_t at = fcs_below(self.stream, parent.length)
        cdef int _
        for _ in range(ATTEMPTS):
            if move == CUT and not fcs_arity(parent.symbols[at]):
                at = fcs_below(self.stream, parent.length)
            elif move == GROW and fcs_is_constant(parent.symbols[at]):
                at = fcs_below(self.stream, parent.length)
            else:
                break
        cdef Tree old = subtree(parent, at), kept
        self.length = 0
        self.put_tree(Tree(parent.symbols, at))
        if move == GROW:
            self.put_grown(old, self.piece(room))
        elif move == REPLACE:
            self.put_tree(self.piece(room))
        elif move == CUT and old.length > 1:
            kept = subtree(old, 1)
            if kept.length + 1 < old.length and (
                fcs_is_constant(kept.symbols[0])
                or not fcs_is_constant(kept.symbols[kept.length]) and self.chance(0.5)
            ):
                kept = subtree(old, 1 + kept.length)
            self.put_tree(kept)
        else:
            self.put_changed(old)
        self.put_tree(Tree(old.symbols + old.length, parent.length - at - old.length))
        if self.length <= self.max_nodes and self.chance(REPAIRS):
            self.repair(parent, at)

    cdef double dimension_at(self, int64_t at) noexcept nogil:
        cdef Tree tree = subtree(Tree(self.out, self.length), at)
        cdef double found = 0
        fcs_dimension(tree.symbols, tree.length, &self.rules.dimensions[0], &found)
        return found

    cdef void mend_units(self) noexcept nogil:
        """Convert an operand that does not suit its operator, and perhaps then the whole."""
        cdef double found, lacking
        cdef int64_t first, second, at
        if self.length > self.max_nodes or not (self.allows(FCS_MUL) and self.allows(FCS_DIV)):
            return
        at = fcs_dimension(self.out, self.length, &self.rules.dimensions[0], &found)
        if at >= 0:
            first = second = at + 1
            if fcs_arity(self.out[at]) == 2:
                second = fcs_subtree_end(self.out, first)
            lacking = -self.dimension_at(second)
            if first != second and fcs_number(self.out[at]) not in (FCS_AQ, FCS_POW):
                lacking += self.dimension_at(first)
                if self.chance(MENDS_SHORTER) == (
                    second - first < fcs_subtree_end(self.out, second) - second
                ):
                    second, lacking = first, -lacking
            self.convert(second, lacking)
        if self.rules.misses_target(self.out, self.length) and self.chance(SEEKS_TARGET):
            self.convert(0, self.rules.target_dimension - self.dimension_at(0))

    cdef void convert(self, int64_t at, double lacking) noexcept nogil:
        """Multiply a subtree by columns with this dimension, or put them in a constant's place.

        They are drawn at random, and few before many. It does nothing if none suit.
        """
        cdef fcs_symbol factors[MOST_FACTORS]
        cdef fcs_symbol operators[MOST_FACTORS]
        cdef int64_t i, draw, count = 0, end = fcs_subtree_end(self.out, at)
        cdef double total, sign
        for draw in range(MOST_FACTORS * PRODUCT_DRAWS):
            total, count = 0, 1 + draw // PRODUCT_DRAWS
            for i in range(count):
                factors[i], sign = self.column(), self.sign()
                operators[count - 1 - i] = FCS_OPERATOR_TAG + (FCS_MUL if sign > 0 else FCS_DIV)
                total += sign * self.rules.dimensions[fcs_number(factors[i])]
            if fcs_same_dimension(total, lacking):
                break
        else:
            return
        cdef int replaces = fcs_is_constant(self.out[at]) and is_product(operators[count - 1])
        if replaces:
            self.out[at], count = factors[0], count - 1
        cdef size_t size = sizeof(fcs_symbol)
        memmove(self.out + end + 2 * count, self.out + end, (self.length - end) * size)
        memmove(self.out + at + count, self.out + at, (end - at) * size)
        memcpy(self.out + at, operators, count * size)
        memcpy(self.out + end + count, factors + replaces, count * size)
        self.length += 2 * count

    cdef void repair(self, Tree parent, int64_t at) noexcept nogil:
        """Adapt the constants above an edit at `at`, so that each plays the part that it did."""
        cdef Tree child = Tree(self.out, self.length)
        cdef int64_t sibling, above, constant
        cdef Scale old, new
        cdef double value, side
        cdef bint weighted
        while at:
            sibling = sibling_of(child, at, &above)
            weighted = sibling >= 0 and is_sum(self.out[above]) and is_product(self.out[sibling])
            constant = sibling + weighted
            if sibling >= 0 and fcs_is_constant(self.out[constant]):
                old, new = self.scale_of(subtree(parent, at)), self.scale_of(subtree(child, at))
                value = fcs_value(self.out[constant])
                if weighted:
                    self.out[constant] = weight(value * new.spread / old.spread)
                elif is_product(self.out[above]):
                    self.out[constant] = weight(value * old.spread / new.spread)
                    return
                elif is_sum(self.out[above]) or is_comparison(self.out[above]):
                    side = -1 if self.out[above] == FCS_OPERATOR_TAG + FCS_ADD else 1
                    value = new.centre + (side * value - old.centre) * new.spread / old.spread
                    self.out[constant] = rounded(side * value, new.spread / 16)
            at = above
