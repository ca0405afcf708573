"""The stages of a construction. Each reads the draft that those before it left, and adds to it."""

from collections.abc import Callable

from fcs_hpc.construction.settling import with_floor
from fcs_hpc.construction.stages import anneal, equation, finish, law, sequential, trees
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.construction.stages.terms import find_terms
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.settings import Settings


def stages_of(settings: Settings) -> list[Callable[[Draft], None]]:
    if settings.equation is not None:
        return [equation.fit_equation]
    if settings.protocol.is_law:
        return [law.find_law if settings.per is None else equation.find_law_by_group]
    if not settings.search_kind.joint or len(settings.fix) == settings.features:
        return [find_terms, with_floor, sequential.one_by_one]
    if settings.search == TERMS:
        rival = [trees.challenge] if settings.features and not settings.max_terms else []
        return [find_terms, *rival, with_floor, finish.score, finish.front]
    tidying = trees.TIDYING if settings.protocol.neat else ()
    return [find_terms, anneal.anneal, *tidying, finish.order, finish.score, finish.front]
