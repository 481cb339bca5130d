"""Keeping torch usable in a forked process, such as a worker of Gymnasium's `AsyncVectorEnv`.

A fork copies the state of torch's thread pool but none of its threads, so the child's first parallel operation waits
forever. With one thread the pool is not used. torch's own `DataLoader` does the same in its workers.
"""

import os
import sys


def limit_torch_threads_after_fork() -> None:
    """From now on, a child that is forked with torch loaded starts with one torch thread."""
    if sys.platform != "win32":  # Windows cannot fork
        os.register_at_fork(after_in_child=_use_one_thread)


def _use_one_thread() -> None:
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
