"""The stages that anneal all features at once: a proxy learner's, pilot runs, and the main one."""

from dataclasses import replace

from fcs_hpc.construction.denoising import Denoised, denoise
from fcs_hpc.construction.job import SearchJob, shared_order
from fcs_hpc.construction.levels.pricing import draws, priced
from fcs_hpc.construction.penalty import penalty, tameness
from fcs_hpc.construction.problem import PILOT, PROXY, SEARCH
from fcs_hpc.construction.runner import Display, error_name
from fcs_hpc.construction.soft_labels import soften
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.errors import InputError
from fcs_hpc.formula.tree import join_programs, split_programs
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.losses import loss_for
from fcs_hpc.search.annealing import Annealing, Tameness
from fcs_hpc.search.result import SearchResult
from fcs_hpc.search.tiers import MANY_FEATURES
from fcs_hpc.types import Floats, Integers

HOTTEST, COLDEST = 0.012, 0.0005
"""Temperatures, in the units of a set's cost."""
GENERATIONS_PER_FEATURE, FEWEST_GENERATIONS = 25, 5
MOST_STEPS = 200
"""Enough to make up for setting the learner up anew for each generation of each chain."""
MOST_OTHERS_FOR_FITTING = 30
PROXIES = {"regression": "ols", "classification": "nb"}
PROXY_RATIO, MOST_PROXY_EVALUATIONS, PROXY_SHARE = 20, 200_000, 0.2
PILOT_ISLANDS, PILOT_EVALUATIONS, PILOT_SHARE = 12, 24_000, 0.1
"""A share is of a time limit, and of the progress shown."""
MOST_COMMITTEES, EVALUATIONS_PER_COMMITTEE = 20, 310_000
FITTED_SHARE, PRESSURE, SIEVE_NATS = 0.1, 0.4, 2.0
"""`Annealing` describes these."""
LONG_ROWS = 2_500


def start(draft: Draft) -> None:
    """Take in the user's own formulas to start from."""
    problem = draft.problem
    job = problem.job(0, problem.fixed, companions=len(problem.start), tameness=Tameness())
    ruled, job = job, replace(job, constraints=None)
    on_rows = replace(job, screening=replace(job.screening, proves_domain=False))
    for k, text in enumerate(problem.settings.start, 1):
        programs = join_programs(problem.start[:k])
        if on_rows.screen(draft.runner.shared).values(programs) is None:
            raise InputError(
                f"The search cannot start from {text!r}: on the training rows it is constant or "
                "nearly copies another feature, or a denominator or a logarithm's argument "
                "crosses zero. Change it, or pass it to fix."
            )
        if ruled.screen(draft.runner.shared).values(programs) is not None:
            draft.seeds = (programs,)
        elif job.screen(draft.runner.shared).values(programs) is not None:
            draft.runner.engine.watcher.warn(
                f"The search does not start from {text!r}, whose fit goes against monotone, or "
                "which has an operator that only a definition may use."
            )
        else:
            draft.runner.engine.watcher.warn(
                f"The search does not start from {text!r}, which may be undefined within or just "
                "beyond its columns' ranges. Pass it to fix."
            )
    if problem.start_sets:
        _inherit(draft)
    draft.runner.advise(annealing_job(draft, problem.config, (SEARCH, 0)))


def _inherit(draft: Draft) -> None:
    """Also start from those sets of an earlier run that pass this run's screening."""
    problem, watcher = draft.problem, draft.runner.engine.watcher
    job = problem.job(0, problem.fixed, companions=problem.settings.features, tameness=Tameness())
    screen, sets = job.screen(draft.runner.shared), filter(None, problem.start_sets)
    usable = [one for one in map(join_programs, sets) if screen.values(one) is not None]
    draft.seeds += tuple(usable)
    tell = watcher.note if len(usable) == len(problem.start_sets) else watcher.warn
    tell(f"Starting from {len(usable)} of the earlier run's {len(problem.start_sets)} sets.")


def proxy(draft: Draft) -> None:
    """Search with a quick learner first: what suits it is a good start for a costly one.

    A quick one that this table makes costly leaves the proxy most of its budget.
    """
    settings, own = draft.problem.settings, draft.problem.config
    evaluations = min(PROXY_RATIO * settings.evaluations, MOST_PROXY_EVALUATIONS)
    if own.tier.quick:
        kept = max(settings.islands, int(settings.evaluations / draft.problem.work))
        if kept >= settings.evaluations:
            return
        evaluations = draft.proxy_evaluations = settings.evaluations - kept
    name, scaling = PROXIES[own.task], settings.protocol.scaling
    config = LearnerConfig.of(name, own.task, loss_for(own.task), {}, scaling=scaling)
    # Without migration, the islands' winners differ.
    job = annealing_job(
        draft, config, (PROXY,), **config.tier.annealing_sizes(evaluations), migrants=0
    )
    draft.searches.append(run_search(draft, "proxy", job, f"with {name} first", PROXY_SHARE))
    draft.seeds += tuple(draft.searches[-1].winners)


def pilot(draft: Draft) -> None:
    """Find out by short searches whether the target needs denoising."""
    problem, config = draft.problem, draft.problem.config
    affordable = config.tier.quick and problem.settings.evaluations >= PILOT_EVALUATIONS
    short = len(problem.training.target) <= LONG_ROWS
    # Pilot runs fit many classes too poorly to teach anything.
    teaches = config.loss.denoises and len(problem.training.labels) <= 2
    if not (affordable and short and teaches):
        return
    committees = max(
        1, min(problem.settings.evaluations // EVALUATIONS_PER_COMMITTEE, MOST_COMMITTEES)
    )
    evaluations = committees * max(PILOT_ISLANDS, int(PILOT_EVALUATIONS / problem.work))
    sizes = {"evaluations": evaluations, "islands": committees * PILOT_ISLANDS, "population": 2}
    job = annealing_job(draft, config, (PILOT,), **sizes, migrants=0)
    sets = [
        *map(split_programs, run_search(draft, "pilot", job, "pilot runs", PILOT_SHARE).winners)
    ]
    calm = soften if len(problem.training.labels) else denoise
    draft.denoised = draft.runner.engine.call(lambda: calm(problem, sets))


def anneal(draft: Draft) -> None:
    evaluations = draft.problem.settings.evaluations - draft.proxy_evaluations
    draft.job = job = annealing_job(
        draft, draft.problem.config, (SEARCH, 0), evaluations=evaluations
    )
    draft.searches.append(result := run_search(draft, "anneal", job, "annealing", 1))
    best = [split_programs(one.winners[0]) for one in reversed(draft.searches) if one.winners]
    # A search that was cut short before it began has only the sets that it was to start from.
    draft.formulas = max(best or map(split_programs, draft.seeds), key=len, default=[])
    draft.runner.engine.watcher.note(
        f"Annealed for {result.evaluations:,} evaluations in {draft.runner.seconds:.2f} s."
    )


def fits_constants(config: LearnerConfig, others: int) -> bool:
    """Least squares stand in for a linear learner alone, and pay only beside few other columns."""
    return config.learner.link is not None and others <= MOST_OTHERS_FOR_FITTING


def run_search(draft: Draft, name: str, job: SearchJob, label: str, share: float) -> SearchResult:
    problem, config, first = draft.problem, job.config, draft.done
    draft.done = min(1, first + share)
    aim = problem.training.target if job.target is None else job.target
    smooth = job.target is not None or (config.native and config.learner.smooth_kernel)
    error = "smoothed CV error" if smooth else error_name(config)
    display = Display(label, first, draft.done, config.loss.unit(aim, config.scaling), error)
    return draft.runner.run(name, job, display, share * problem.seconds_left(draft.runner.seconds))


def annealing_job(
    draft: Draft, config: LearnerConfig, stream: tuple[int, ...], **own: int
) -> SearchJob:
    """An annealing search for this learner, with the settings' sizes unless it has its `own`."""
    problem, settings, denoised = draft.problem, draft.problem.settings, draft.denoised
    sizes, features = problem.plan(*stream, **own), settings.features - len(problem.fixed)
    per_chain = sizes.evaluations // (sizes.islands * sizes.population)
    others = len(problem.fixed) + len(problem.kept)
    generations = GENERATIONS_PER_FEATURE
    if features > MANY_FEATURES:  # each begins with a dear set-up
        generations = max(FEWEST_GENERATIONS, generations * MANY_FEATURES // features)
    most_steps = MOST_STEPS * (1 + others // 5)
    if settings.time_limit:  # generations have to be short for the cooling to follow the clock
        most_steps = most_steps // 4 if config.tier.quick else 2
    nats = SIEVE_NATS if config.tier.quick else None
    assert problem.most_nodes is not None
    # On a short table the nodes' own price keeps room, and more would hide a weak signal.
    crowded = settings.max_size or len(problem.training.target) > LONG_ROWS
    annealing = Annealing(
        hottest=HOTTEST * config.loss.warmth(features),
        coldest=COLDEST * config.loss.warmth(features),
        features=features,
        max_nodes=problem.most_nodes,
        max_size=problem.room,
        constraints=problem.constraints,
        pressure=PRESSURE if crowded else 0,
        steps=max(1, min(per_chain // generations, most_steps)),
        penalty=priced(penalty(problem.training, config, denoised), problem.inputs),
        seeds=draft.seeds,
        seeded_share=config.tier.seeded_share,
        fitted_share=FITTED_SHARE if fits_constants(config, others) else 0,
        sieve_nats=nats and nats * (denoised.kept if denoised else 1),
    )
    screening = settings.protocol.screening
    if screening.proves_domain:  # with the price of wildness, that does the guards' work
        screening = replace(screening, guards="none")
    own["evaluations"] = features * sizes.evaluations
    return problem.job(
        0,
        problem.fixed,
        plan=problem.plan(*stream, **own, annealing=annealing, draws=draws(problem.inputs)),
        config=config,
        screening=screening,
        companions=features - 1,
        smooth=True,
        tameness=tameness(problem.training, annealing.penalty, denoised),
        **_calmed(denoised, shared_order(problem.training, config)) if denoised else {},
    )


def _calmed(denoised: Denoised, order: Integers) -> dict[str, Floats]:
    soft = {} if denoised.soft_labels is None else {"soft_labels": denoised.soft_labels[order]}
    return soft | {"target": denoised.target[order]}
