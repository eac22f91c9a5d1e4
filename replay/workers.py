"""The start of a process that shares a replay. It imports little, so as to be ready for Ctrl-C."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil


def serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(1)
