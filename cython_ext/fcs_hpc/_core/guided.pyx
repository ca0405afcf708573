"""Edits that know the user's rules, so that the search spends its evaluations within them.

An edit that adds unlike quantities is mended by a product of columns with the dimension that is
lacking. A defined operator is edited through its arguments.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from fcs_hpc._core.definitions cimport HIDDEN, LONGEST, MOST_PARAMETERS, Call, Definitions, Reading
from fcs_hpc._core.edits cimport ROOM, Editor, Scale, Tree
from fcs_hpc._core.program cimport (
    FCS_AQ, FCS_COLUMN_TAG, FCS_DIV, FCS_MUL, FCS_OPERATOR_TAG, FCS_POW, fcs_arity, fcs_below,
    fcs_constant, fcs_height, fcs_is_column, fcs_is_constant, fcs_number, fcs_subtree_end,
    fcs_symbol, fcs_uniform, fcs_value,
)
from fcs_hpc._core.rules cimport FCS_DIMENSION_TOLERANCE, Rules, fcs_dimension

cdef enum:
    ATTEMPTS = 20
    MENDS = 2    # of one edit
    REDRAWS = 4  # of a product that shares a column with its tree
    MOST_FACTORS = 4
    CALL_HEIGHT = 8  # by which a program with calls may be higher

# The chance that an edit...
cdef double TAKES_REQUIRED = 0.1   # takes a required column where it takes any
cdef double TAKES_GROUP = 0.15     # takes a dimensionless product as its piece
cdef double KEEPS_TARGET = 0.6     # gives the target's dimension back to a program that had it
cdef double SEEKS_TARGET = 0.2     # gives it to one that had not
cdef double MENDS_SHORTER = 0.8    # mends the shorter of two unlike operands
cdef double DROPS_CONSTANT = 0.5   # lets the product take the place of a constant
cdef double CALLS = 0.3            # grows by a defined operator
cdef double FILLS_FIRST = 0.7      # makes the tree its first argument
cdef double FILLS_CONSTANT = 0.65  # makes another argument a constant
cdef double EDITS_ARGUMENT = 0.55  # is of an argument, in a program that has a call
cdef double TUNES_ARGUMENT = 0.8   # leaves a constant argument a constant


cdef struct Monomial:
    int count
    fcs_symbol columns[MOST_FACTORS]
    bint divides[MOST_FACTORS]  # those that do come last


cdef inline Tree subtree(Tree tree, int64_t at) noexcept nogil:
    return Tree(tree.symbols + at, fcs_subtree_end(tree.symbols, at) - at)


cdef bint holds(Tree tree, fcs_symbol symbol) noexcept nogil:
    cdef int64_t i
    for i in range(tree.length):
        if tree.symbols[i] == symbol:
            return True
    return False


cdef class GuidedEditor(Editor):
    cdef Rules rules
    cdef Definitions definitions
    cdef const int64_t[::1] required
    # See knowledge/monomials.py.
    cdef const double[::1] dimensions
    cdef const int64_t[:, ::1] factors
    cdef const int64_t[::1] members, member_starts
    cdef fcs_symbol[::1] priced

    def follow(self, Rules rules not None, monomials, required, int64_t features):
        if rules.dimensions.shape[0] != self.space.columns:
            raise ValueError("the rules are for other columns")
        self.rules, self.definitions, self.required = rules, rules.definitions, required
        self.dimensions, self.factors, self.members, self.member_starts = monomials
        self.priced = np.zeros(features * self.max_nodes + ROOM, np.uint64)
        return self

    cdef int64_t invent(self, uint64_t* stream, fcs_symbol* out) noexcept nogil:
        cdef int _
        for _ in range(ATTEMPTS):
            Editor.invent(self, stream, out)
            if self.mend(KEEPS_TARGET):
                break
        else:
            self.length = 0
            self.put(self.column())
        return self.length

    cdef int64_t edit(self, uint64_t* stream, Tree parent, Tree donor, fcs_symbol* out) noexcept nogil:
        cdef bint missed = self.rules.misses_target(parent.symbols, parent.length)
        cdef int _
        for _ in range(ATTEMPTS):
            self.edit_freely(stream, parent, donor, out)
            if self.mend(SEEKS_TARGET if missed else KEEPS_TARGET) and (
                self.length != parent.length
                or memcmp(out, parent.symbols, self.length * sizeof(fcs_symbol))
            ):
                return self.length
        return self.invent(stream, out)

    cdef bint fits(self) noexcept nogil:
        cdef int height = self.space.height + CALL_HEIGHT * (self.definitions is not None)
        return self.length <= self.max_nodes and (
            0 <= fcs_height(self.out, self.length, self.space.columns, NULL) <= height
        )

    cdef fcs_symbol column(self) noexcept nogil:
        if self.required.shape[0] and self.chance(TAKES_REQUIRED):
            return FCS_COLUMN_TAG + self.required[fcs_below(self.stream, self.required.shape[0])]
        return Editor.column(self)

    # Units

    cdef Tree piece(self, fcs_symbol* room) noexcept nogil:
        cdef Monomial group
        cdef fcs_symbol* out = self.out
        cdef int64_t length = self.length
        if not (self.rules.has_units and self.chance(TAKES_GROUP) and self.draw(0, Tree(NULL, 0), &group)):
            return Editor.piece(self, room)
        self.out, self.length = room, 0
        self.put_times(Tree(NULL, 0), 1, &group)
        cdef Tree part = Tree(room, self.length)
        self.out, self.length = out, length
        return part

    cdef double dimension_of(self, Tree tree) noexcept nogil:
        cdef double found = 0
        fcs_dimension(tree.symbols, tree.length, &self.rules.dimensions[0], &found)
        return found

    cdef bint mend(self, double aims) noexcept nogil:
        """Make the program at `out` consistent. Return whether it then keeps all rules."""
        cdef int64_t at, first, second
        cdef double found, lacking
        cdef Tree whole
        cdef int _
        for _ in range(MENDS if self.rules.has_units else 0):
            whole = Tree(self.out, self.length)
            at = fcs_dimension(self.out, self.length, &self.rules.dimensions[0], &found)
            if at < 0:
                if self.rules.misses_target(self.out, self.length) and self.chance(aims):
                    self.convert(0, self.rules.target_dimension - found)
                break
            first = second = at + 1
            if fcs_arity(self.out[at]) == 2:
                second = fcs_subtree_end(self.out, first)
            lacking = -self.dimension_of(subtree(whole, second))
            if first != second and fcs_number(self.out[at]) not in (FCS_AQ, FCS_POW):
                lacking += self.dimension_of(subtree(whole, first))
                if not fcs_is_constant(self.out[second]) and (
                    fcs_is_constant(self.out[first])
                    or (second - first < subtree(whole, second).length) == self.chance(MENDS_SHORTER)
                ):
                    second, lacking = first, -lacking
            if not self.convert(second, lacking):
                return False
        return self.fits() and self.rules.admits(self.out, self.length)

    cdef bint convert(self, int64_t at, double lacking) noexcept nogil:
        """Multiply the subtree at `at` by a product of columns that has this dimension."""
        cdef fcs_symbol room[ROOM]
        cdef Monomial monomial
        cdef Tree whole = Tree(&room[0], self.length)
        if self.length > self.max_nodes:
            return False
        memcpy(room, self.out, self.length * sizeof(fcs_symbol))
        cdef Tree old = subtree(whole, at), rest = old
        cdef double factor = 1
        if not self.draw(lacking, old, &monomial):
            return False
        if fcs_is_constant(room[at]):
            factor, rest = fcs_value(room[at]), Tree(NULL, 0)
        elif room[at] == FCS_OPERATOR_TAG + FCS_MUL and fcs_is_constant(room[at + 1]):
            factor, rest = fcs_value(room[at + 1]), subtree(old, 2)
        if factor != 1:  # it keeps the subtree's size, or only its sign
            factor /= fabs(factor) or 1 if self.chance(DROPS_CONSTANT) else self.size_of(&monomial)
        self.length = at
        self.put_times(rest, factor, &monomial)
        self.put_tree(Tree(old.symbols + old.length, whole.length - at - old.length))
        return True

    cdef double size_of(self, Monomial* monomial) noexcept nogil:
        cdef double one, size = 1
        cdef Scale scale
        cdef int i
        for i in range(monomial.count):
            scale = self.scale_of(Tree(&monomial.columns[i], 1))
            one = max(fabs(scale.centre), scale.spread)
            size = size / one if monomial.divides[i] else size * one
        return size

    cdef int64_t first_from(self, double dimension) noexcept nogil:
        cdef int64_t middle, low = 0, high = self.dimensions.shape[0]
        while low < high:
            middle = (low + high) // 2
            if self.dimensions[middle] < dimension:
                low = middle + 1
            else:
                high = middle
        return low

    cdef bint draw(self, double dimension, Tree tree, Monomial* monomial) noexcept nogil:
        """Mostly a short one, and if that is easy, without a column that would cancel."""
        cdef int64_t kind, start, row, first = self.first_from(dimension - FCS_DIMENSION_TOLERANCE)
        cdef int64_t count = self.first_from(dimension + FCS_DIMENSION_TOLERANCE) - first
        cdef fcs_symbol column
        cdef double share
        cdef bint shares
        cdef int i, j, _
        for _ in range(REDRAWS if count else 0):
            share, shares, monomial.count = fcs_uniform(self.stream), False, 0
            row = first + <int64_t>(share * share * count)
            for i in range(MOST_FACTORS):
                kind = self.factors[row, i]
                if kind:
                    start = self.member_starts[max(kind, -kind) - 1]
                    start += fcs_below(self.stream, self.member_starts[max(kind, -kind)] - start)
                    column = FCS_COLUMN_TAG + self.members[start]
                    shares |= holds(tree, column)
                    for j in range(i):
                        shares |= monomial.columns[j] == column and monomial.divides[j] != (kind < 0)
                    monomial.columns[i], monomial.divides[i] = column, kind < 0
                    monomial.count += 1
            if not shares:
                break
        return count > 0

    cdef void put_times(self, Tree tree, double factor, Monomial* monomial) noexcept nogil:
        """A factor times a tree, which may be empty, times the monomial."""
        cdef fcs_symbol one = fcs_constant(1)
        cdef int i, count = monomial.count
        cdef bint leads = not tree.length and not monomial.divides[0]
        if leads:
            tree = Tree(&monomial.columns[0], 1)
        elif not tree.length:
            tree = Tree(&one, 1)
        for i in range(count - 1, leads - 1, -1):
            self.put(FCS_OPERATOR_TAG + (FCS_DIV if monomial.divides[i] else FCS_MUL))
        if factor == 1:
            self.put_tree(tree)
        elif tree.symbols == &one:
            self.put(fcs_constant(factor))
        else:
            self.put_scaled(tree, factor)
        for i in range(leads, count):
            self.put(monomial.columns[i])

    # Defined operators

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

    cdef void put_grown(self, Tree tree, Tree piece) noexcept nogil:
        cdef Tree arguments[MOST_PARAMETERS]
        cdef fcs_symbol leaves[MOST_PARAMETERS]
        if self.definitions is None or not self.chance(CALLS):
            Editor.put_grown(self, tree, piece)
            return
        cdef int i, number = fcs_below(self.stream, self.definitions.count)
        cdef int count = self.definitions.counts[number]
        cdef int own = 0 if self.chance(FILLS_FIRST) else fcs_below(self.stream, count)
        cdef Scale scale = self.scale_of(tree)
        for i in range(count):
            arguments[i] = tree if i == own else Tree(&leaves[i], 1)
            if i == own or self.chance(FILLS_CONSTANT):
                leaves[i] = fcs_constant(self.constant_beside(scale))
            elif piece.length:
                arguments[i], piece.length = piece, 0
            else:
                leaves[i] = self.column()
        if not self.put_call(number, arguments):
            self.put_tree(tree)

    cdef double constant_beside(self, Scale scale) noexcept nogil:
        """What a parameter means is unknown: it may be a level, a rate or an exponent."""
        if self.chance(0.4):
            return scale.sample * self.factor(-1, 1)
        return self.factor(-2, 2) * (self.sign() / scale.spread if self.chance(0.5) else 1)

    cdef bint put_call(self, int number, Tree* arguments) noexcept nogil:
        """Unless it would be too long."""
        cdef int64_t node, start = self.length
        cdef fcs_symbol symbol
        for node in range(self.definitions.starts[number], self.definitions.starts[number + 1]):
            symbol = self.definitions.bodies[node]
            self.put_tree(arguments[fcs_number(symbol)] if fcs_is_column(symbol) else Tree(&symbol, 1))
            if self.length - start > self.max_nodes:
                self.length = start
                return False
        return True

    cdef int64_t outer_call(self, Tree tree, Call* call) noexcept nogil:
        """Where one of the outermost calls starts, or -1."""
        cdef Call met
        cdef int64_t at = 0, chosen = -1, count = 0
        while at < tree.length:
            if not self.definitions.match(tree.symbols, at, &met):
                at += 1
                continue
            count += 1
            if not fcs_below(self.stream, count):
                chosen, call[0] = at, met
            at = fcs_subtree_end(tree.symbols, at)
        return chosen

    cdef void edit_freely(self, uint64_t* stream, Tree parent, Tree donor, fcs_symbol* out) noexcept nogil:
        cdef fcs_symbol room[ROOM]
        cdef Tree arguments[MOST_PARAMETERS]
        cdef Call call
        cdef int64_t at = -1
        cdef int i
        self.stream = stream
        if self.definitions is not None and self.chance(EDITS_ARGUMENT):
            at = self.outer_call(parent, &call)
        if at < 0:
            self.length = Editor.edit(self, stream, parent, donor, out)
            return
        for i in range(call.count):
            arguments[i] = subtree(parent, call.arguments[i])
        i, self.out = fcs_below(stream, call.count), room
        if fcs_is_constant(arguments[i].symbols[0]) and self.chance(TUNES_ARGUMENT):
            self.tune_constant(arguments[i])
        else:
            self.edit_freely(stream, arguments[i], donor, room)
        arguments[i] = Tree(&room[0], self.length)
        cdef Tree old = subtree(parent, at)
        self.out, self.length = out, 0
        self.put_tree(Tree(parent.symbols, at))
        if arguments[i].length > self.max_nodes or not self.put_call(call.number, arguments):
            self.put_tree(old)
        self.put_tree(Tree(old.symbols + old.length, parent.length - at - old.length))
