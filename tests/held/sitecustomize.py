"""Keeps a search from ending until a test lets it: see `holding` in tests/support.py."""

import os
import sys
import time
from importlib.machinery import PathFinder
from pathlib import Path

HOLD = Path(os.environ["FCS_HPC_TEST_HOLD"])
STATUS = os.environ["FCS_HPC_TEST_STATUS"]
TASKS = float(os.environ["FCS_HPC_TEST_TASKS"])


class Held:
    handed_out = 0

    def __init__(self, scheduler):
        self.scheduler, self.complete = scheduler, scheduler.complete

    def next_task(self):
        if Held.handed_out >= TASKS and HOLD.exists():
            time.sleep(0.02)
            return None
        task = self.scheduler.next_task()
        Held.handed_out += task is not None
        return task

    @property
    def finished(self):
        if self.scheduler.finished and HOLD.exists():
            time.sleep(0.02)
            return False
        return self.scheduler.finished


def hold(engine):
    drive = engine.drive

    def held(self, job, scheduler, snapshot, progress, *deadline):
        scheduler = Held(scheduler) if STATUS in progress()[2] else scheduler
        drive(self, job, scheduler, snapshot, progress, *deadline)

    engine.drive = held


class OnImport:
    """Nothing may be imported early, before MPI starts."""

    def find_spec(self, name, path, target=None):
        if name != "fcs_hpc.engine.loop":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_hold(module):
            execute(module)
            hold(module.Engine)

        spec.loader.exec_module = execute_and_hold
        return spec


sys.meta_path.insert(0, OnImport())
