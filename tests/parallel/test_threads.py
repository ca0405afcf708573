import threading

import pytest

from fcs_hpc.cli import execution
from fcs_hpc.cli.main import main
from fcs_hpc.construction import advice
from fcs_hpc.pools.threads import ThreadPool


def test_a_timeout_that_passes_at_once_never_becomes_endless():
    """In Python 3.11, a SimpleQueue waits for ever if its thread is delayed just then."""

    def poll():
        pool = ThreadPool()
        for _ in range(100_000):
            pool.start(None)
            pool.collect(1e-9)

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    thread.join(120)
    assert not thread.is_alive()


def test_ctrl_c_while_a_thread_starts_stays_a_keyboard_interrupt(monkeypatch):
    def interrupted(thread):
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    pool = ThreadPool()
    pool.start(None)
    with pytest.raises(KeyboardInterrupt):
        try:
            pool.submit("task")
        finally:
            pool.cancel()


@pytest.mark.parametrize(
    ("flags", "cpus", "said"),
    [
        ("--search anneal --evaluations 500", 64, "on 4 workers"),
        ("--search anneal --evaluations 500", 3, "on 3 workers"),
        ("--search anneal --evaluations 500 --jobs 1", 64, "on 1 worker"),
        ("--max-terms 2", 64, "on 1 worker"),
    ],
)
def test_the_command_takes_several_cpus_where_they_help(
    flags, cpus, said, table, monkeypatch, capsys
):
    monkeypatch.setattr(execution, "available_cpus", lambda: cpus)
    assert main(["run", str(table), *flags.split()]) == 0
    assert said in (log := capsys.readouterr().err) and "busy" not in log


def test_so_does_the_search_for_terms_on_enough_rows(table, monkeypatch, capsys):
    monkeypatch.setattr(execution, "available_cpus", lambda: 2)
    monkeypatch.setattr(advice, "ROWS_FOR_THREADS", range(10, 10_000))
    assert main(["run", str(table), "--max-terms", "2"]) == 0
    assert "on 2 workers" in capsys.readouterr().err
