"""What the master and a worker tell each other: tuples that start with one of these words."""

SHARE = "share"  # master: the layout of arrays; every rank then calls World.share
START = "start"  # master: the job and the threads for each rank
TASK = "task"  # master: a ticket and the task
CANCEL = "cancel"  # master: drop the job
CLOSE = "close"  # master: no more will come

ANSWER = "answer"  # worker: the ticket, the answer, the seconds it took, and the rank's usage
ALIVE = "alive"  # worker: it is still at its task
FAILED = "failed"  # worker: a line on the exception
SIGNAL = "signal"  # worker: the number of a signal that it received
CLOSED = "closed"  # worker: its last message
