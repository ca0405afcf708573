"""A worker rank: its threads compute, and its main thread passes messages."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fcs_hpc.errors import one_line
from fcs_hpc.pools.base import Job
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.pools.mpi import messages
from fcs_hpc.pools.mpi.world import World
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.pools.usage import own_usage
from fcs_hpc.types import Arrays, Integers

SHORTEST_SLEEP, BUSY_SLEEP, LONGEST_SLEEP = 1e-4, 4e-3, 0.02
BEATS = 20
"""So often within rank 0's patience, a busy rank says that it is alive."""
SLEEP_SHARE = 0.25
"""Of the time that a rank has waited already: quick after a task, and cheap in a long pause."""


@dataclass(frozen=True)
class Ticketed:
    """A job whose tasks come with a ticket."""

    job: Job

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Any], Any]:
        work = self.job.worker(shared, stop)
        return lambda ticketed: work(ticketed[1])


def serve(world: World, stop_signal: Callable[[], int]) -> None:
    """Work for rank 0 until it closes the pool. A signal is passed on: rank 0 decides."""
    pool, last_active, signal_sent = ThreadPool(), time.monotonic(), False
    last_beat = last_active
    with single_threaded_blas():
        while True:
            if pool.outstanding and time.monotonic() > last_beat + world.patience / BEATS:
                world.send(0, (messages.ALIVE,))
                last_beat = time.monotonic()
            while received := world.receive():
                last_active = time.monotonic()
                if not _obey(world, pool, received[1]):
                    return _close(world)
            if stop_signal() and not signal_sent:
                world.send(0, (messages.SIGNAL, stop_signal()))
                signal_sent = True
            sleep = SLEEP_SHARE * (time.monotonic() - last_active)
            if pool.outstanding >= pool.workers and not world.sending():
                # An answer ends the sleep. A task sent early should be in hand before that.
                has_next = pool.outstanding >= 2 * pool.workers
                sleep = LONGEST_SLEEP if has_next else max(BUSY_SLEEP, sleep / SLEEP_SHARE)
            if _pass_answers(world, pool, min(max(sleep, SHORTEST_SLEEP), LONGEST_SLEEP)):
                last_active = time.monotonic()


def _obey(world: World, pool: ThreadPool, message: tuple[Any, ...]) -> bool:
    match message:
        case messages.TASK, ticket, task:
            if pool.started:  # not after a failure
                pool.submit((ticket, task))
        case messages.START, job, threads:
            pool.workers = threads
            pool.start(Ticketed(job))
        case messages.SHARE, layout:
            pool.cancel()
            pool.share(world.share(layout))
        case _:
            pool.cancel()
    return bool(message[0] != messages.CLOSE)


def _pass_answers(world: World, pool: ThreadPool, timeout: float) -> bool:
    try:
        answers = pool.collect(timeout)
    except BaseException as error:  # sys.exit in a learner too
        world.send(0, (messages.FAILED, one_line(error)))
        pool.cancel()
        return True
    for (ticket, _), answer, seconds in answers:
        world.send(0, (messages.ANSWER, ticket, answer, seconds, own_usage()))
    return bool(answers)


def _close(world: World) -> None:
    world.send(0, (messages.CLOSED,))
    while world.sending():
        time.sleep(SHORTEST_SLEEP)
    world.leave()
