"""Brings a folder up to its plan: keeps every worker fed, and accounts for what comes back."""

import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from fcs_hpc.engine import Stopped, Watcher
from fcs_hpc.errors import WorkerError, one_line
from fcs_hpc.grid.backlog import Backlog
from fcs_hpc.grid.bundle import checkpoint_path
from fcs_hpc.grid.fleet import Fleet
from fcs_hpc.grid.plan import Plan
from fcs_hpc.grid.progress import Heartbeat, cell_text
from fcs_hpc.grid.worker import run_bundle
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.migrate import is_retired
from fcs_hpc.store.records import one_cell
from fcs_hpc.store.tables import DONE, FAILED, Tables
from fcs_hpc.timing import duration

TICK_SECONDS = 0.5
COMPACTION_SECONDS = 10.0
ANSWER_SECONDS = 20.0
QUIET_SECONDS = 2.0
"""Once no task has been handed out for this long, an idle worker is not needed."""
MOST_CRASHES = 5
MOST_PASSES = 3
MOST_FAILURES_TOLD = 10


class Driver:
    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        fleet: Fleet,
        watcher: Watcher,
        interval: float,
        on_stop: Callable[[int, bool], bool],
    ) -> None:
        """`interval` is the time between a cell's checkpoints.

        `on_stop` hears the signal and whether the study got any further, before the workers are
        ended. It returns whether another driver will follow.
        """
        self.plan, self.folder, self.fleet, self.watcher = plan, folder, fleet, watcher
        self.interval, self.on_stop = interval, on_stop
        self._advanced = False
        self._heartbeat = Heartbeat(folder)
        self._running: dict[Any, tuple[list[int], float]] = {}
        """For each future, its cells and the time of the first one's checkpoint."""
        self._answers: Queue[Any] = Queue()
        self._failed: set[int] = set()
        self._deaths: defaultdict[int, list[Any]] = defaultdict(list)
        """For each cell, the workers that died of it since it last got further."""

    def run(self) -> Tables:
        """Return the folder's cells, each done or failed. Raises Stopped on request."""
        self.watcher.phase("waiting for earlier workers to end")
        with self.folder.claimed(), self._heartbeat, self.fleet.in_charge():
            if aside := self.folder.rescue():
                self.watcher.warn(
                    f"{self.folder.results} is damaged. It is now {aside}. Its intact cells are "
                    "kept, and any others are redone."
                )
            stored = self._read()
            if self.folder.is_finished(self.plan.tables):
                self.watcher.note(f"{self.folder.results} is finished already.")
                return self.folder.read("cells", self._set_aside)
            if retired := is_retired(stored.setups)[stored.cells["setup"]].sum():
                self.watcher.warn(
                    f"{retired:,} finished cells are of an earlier release's search. They stay, "
                    "with that release as their variant, and today's search does all its own cells."
                )
            if self._missing(stored):
                self.folder.begin(self.plan.tables)
            # A further pass replaces shards that were damaged during the one before.
            for _ in range(MOST_PASSES):
                if self._missing(stored):
                    self._work_off(Backlog(self.plan, stored, self._failed))
                    stored = self._read()
            if self._missing(stored):
                raise WorkerError(
                    f"What the workers write does not arrive in {self.folder.shards}. "
                    "Choose a folder that every node can see."
                )
            self.watcher.phase("merging the results")
            stored = self.folder.finish(self.plan.tables, self._set_aside)
            if not (stored.cells["status"] == FAILED).any():
                self.fleet.tidy()
            return stored

    def _read(self) -> Tables:
        self.watcher.phase("reading the finished cells")
        return self.folder.read("cells", self._set_aside, self.plan.tables)

    def _missing(self, stored: Tables) -> bool:
        status = stored.cells["status"][: len(self.plan.tables.cells)]
        self._failed = {row for row in self._failed if status[row] == FAILED}
        return (status != DONE).sum() > len(self._failed)

    def _set_aside(self, damaged: Path) -> None:
        kept = self.folder.set_aside(damaged)
        self.watcher.warn(f"{damaged} is damaged. It is now {kept}, and its cells are redone.")

    def _work_off(self, backlog: Backlog) -> None:
        total = len(backlog.open)
        cost = f"roughly {duration(backlog.seconds_left)} of CPU time"
        self.watcher.note(f"{backlog.left:,} of {total:,} cells to do, in {cost}.")
        self._stop_if_asked(backlog)
        self.watcher.phase("starting the workers")
        fleet = self.fleet.running(backlog.left, backlog.seconds_left)
        with ThreadPoolExecutor(1) as helper, fleet as client:
            fed_at = next_tick = next_compaction = 0.0
            compaction = helper.submit(self.folder.compact)
            while backlog.left:
                self._stop_if_asked(backlog)
                now, workers = time.monotonic(), self.fleet.workers
                while backlog.waiting and len(self._running) < workers:
                    self._submit(client, backlog, backlog.take(workers))
                    fed_at = now
                if now >= next_tick:
                    next_tick = now + 2 * TICK_SECONDS
                    idle = not backlog.waiting and now - fed_at > QUIET_SECONDS
                    self.fleet.adapt(backlog.left, backlog.seconds_left, release_idle=idle)
                    self._show_progress(backlog, workers)
                if now >= next_compaction and compaction.done():
                    compaction.result()
                    next_compaction = now + COMPACTION_SECONDS
                    compaction = helper.submit(self.folder.compact)
                self._collect(backlog)

    def _stop_if_asked(self, backlog: Backlog) -> None:
        if signal := self.watcher.stop_signal():
            saved = (self._saved_at(backlog, rows[0]) > at for rows, at in self._running.values())
            self.fleet.handing_over = self.on_stop(signal, self._advanced or any(saved))
            raise Stopped(signal)

    def _show_progress(self, backlog: Backlog, workers: int) -> None:
        self._heartbeat.beat(workers)
        total = len(backlog.open)
        status = f"{total - backlog.left:,} of {total:,} cells, {workers} working"
        if self._failed:
            status += f", {len(self._failed):,} failed"
        if self.fleet.waiting:
            status += f" ({self.fleet.waiting})"
        left = backlog.seconds_left / min(workers, backlog.left) if workers else None
        self.watcher.share_done(1 - backlog.left / total, status, left)

    def _submit(self, client: Any, backlog: Backlog, rows: list[int]) -> None:
        cells = tuple(map(backlog.cell, rows))
        future = client.submit(partial(run_bundle, self.folder, self.interval, cells), pure=False)
        self._running[future] = rows, self._saved_at(backlog, rows[0])
        future.add_done_callback(self._answers.put)

    def _saved_at(self, backlog: Backlog, row: int) -> float:
        with suppress(FileNotFoundError):
            return checkpoint_path(self.folder, backlog.cell(row)).stat().st_mtime
        return 0.0

    def _collect(self, backlog: Backlog) -> None:
        lost: list[int] = []
        with suppress(Empty):
            future = self._answers.get(timeout=TICK_SECONDS)
            while True:
                lost += self._account(backlog, future)
                future = self._answers.get_nowait()
        if lost:
            self._recover(backlog, lost)

    def _account(self, backlog: Backlog, future: Any) -> list[int]:
        """Return the cells of which nothing was heard."""
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        rows, saved_at = self._running.pop(future)
        advanced = self._saved_at(backlog, rows[0]) > saved_at
        self._advanced |= advanced
        try:
            outcomes = future.result(timeout=ANSWER_SECONDS)
        except KilledWorker as death:
            if not self.fleet.left_in_order(death.last_worker):
                self._blame(backlog, rows, death.last_worker, advanced)
            return rows
        except (TimeoutError, CancelledError, CommClosedError):
            return rows
        except OSError as error:
            advice = "Nothing that was saved is lost: mend that, and run the same command again."
            raise OSError(error.errno, f"{error.strerror}. {advice}") from None
        except Exception as error:
            raise WorkerError(f"A worker failed: {one_line(error)}") from error
        finally:
            future.release()
        for row, (seconds, failure) in zip(rows, outcomes, strict=False):
            self._advanced = True
            backlog.close(row, None if failure else seconds)
            if failure:
                self._note_failure(backlog, row, failure)
        if len(outcomes) < len(rows):
            backlog.put_back(rows[len(outcomes) :])
        return []

    def _blame(self, backlog: Backlog, rows: list[int], worker: Any, advanced: bool) -> None:
        """A cell that gets further with every worker will end, however many it outlives."""
        backlog.losses.update(rows)
        if len(rows) == 1:
            self._deaths[rows[0]] = [] if advanced else [*self._deaths[rows[0]], worker]

    def _recover(self, backlog: Backlog, rows: list[int]) -> None:
        """A worker may have written cells that it could not report."""
        status = self._read().cells["status"]
        for row in rows:
            if status[row] == DONE:
                backlog.close(row, None)
            elif len(self._deaths[row]) >= MOST_CRASHES:
                error = f"Its worker died {MOST_CRASHES} times. No kill for memory was recorded."
                if self.fleet.killed_for_memory(self._deaths[row]):
                    error = f"Its worker was killed for lack of memory. {self.fleet.memory_advice}"
                cell = backlog.cell(row)
                self.folder.add_shard(one_cell(cell.setup.row, cell.seed, error, 0.0))
                backlog.close(row, None)
                self._note_failure(backlog, row, error)
        backlog.put_back([row for row in rows if backlog.open[row]])

    def _note_failure(self, backlog: Backlog, row: int, error: str) -> None:
        self._failed.add(row)
        if len(self._failed) <= MOST_FAILURES_TOLD:
            cell = backlog.cell(row)
            self.watcher.warn(f"{cell_text(cell.setup.row[0], cell.seed)} failed: {error}")
