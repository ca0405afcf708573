"""The stages of a construction. Each reads the draft that those before it left, and adds to it."""

from collections.abc import Callable

from fcs_hpc.construction.stages import anneal, finish, levels, polish, sequential
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.settings import Settings

STAGES: dict[str, Callable[[Draft], None]] = {
    "sequential": sequential.one_by_one,
    "start": anneal.start,
    "proxy": anneal.proxy,
    "pilot": anneal.pilot,
    "anneal": anneal.anneal,
    "survey": levels.survey,
    "refit": levels.refit,
    "trim": finish.trim,
    "shorten": polish.shorten,
    "round": polish.round_constants,
    "order": finish.order,
    "front": finish.front,
}


def stages_of(settings: Settings) -> tuple[str, ...]:
    if settings.search_kind.joint and len(settings.fix) < settings.features:
        return (
            "start",
            "proxy",
            "pilot",
            "survey",
            "anneal",
            "refit",
            *settings.protocol.finishing,
        )
    return ("sequential",)
