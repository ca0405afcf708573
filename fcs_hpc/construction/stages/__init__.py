"""The stages of a construction. Each reads the draft that those before it left, and adds to it."""

from collections.abc import Callable

from fcs_hpc.construction.stages import (
    abide,
    anneal,
    finish,
    given,
    law,
    levels,
    polish,
    sequential,
)
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.settings import Settings

STAGES: dict[str, Callable[[Draft], None]] = {
    "given": given.take_given,
    "sequential": sequential.one_by_one,
    "start": anneal.start,
    "proxy": anneal.proxy,
    "pilot": anneal.pilot,
    "anneal": anneal.anneal,
    "survey": levels.survey,
    "refit": levels.refit,
    "refit given": given.refit_given,
    "law": law.find_law,
    "shorten": polish.shorten,
    "round": polish.round_constants,
    "abide": abide.abide,
    "order": finish.order,
    "front": finish.front,
}


def stages_of(settings: Settings) -> tuple[str, ...]:
    if settings.protocol.is_law:
        return ("law",)
    if settings.search_kind.joint and len(settings.fix) < settings.features:
        searching = ("start", "proxy", "pilot", "survey", "anneal", "refit", "refit given")
        tidying = ("shorten", "round", "abide") if settings.protocol.neat else ()
        return ("given", *searching, *tidying, "order", "front")
    return ("given", "sequential")
