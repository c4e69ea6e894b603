"""Starting a worker or a reader. What each needs goes through a pipe, so no password is in its arguments."""

import ctypes
import gc
import logging
import math
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from types import TracebackType
from typing import Any

from agent.engines import EngineSpec

_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class WorkerSpec:
    engine: EngineSpec
    replay: bool = False
    names: Mapping[str, str] = field(default_factory=dict)
    """By id, and only for an annotated replay."""
    cut_off_s: float = math.inf
    """How long it keeps a gallery that the hub has not confirmed."""
    origin: str = ""
    hub: str = ""
    supervisor: str = ""
    feed: str = ""
    previews: str = ""


def start_logging(level: int = logging.INFO) -> None:
    logging.basicConfig(level=level, format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")


def start_worker(spec: WorkerSpec) -> BaseProcess:
    return start(_work, spec)


def start_reader(**spec: Any) -> BaseProcess:
    """Takes the fields of `ReaderSpec`, whose module would bring NumPy into the supervisor."""
    return start(_read, spec)


def settle() -> None:
    """For a worker that has loaded its engine: hand back the 100 MB that loading needed, and start collecting."""
    gc.freeze()
    gc.enable()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def kill(process: BaseProcess) -> None:
    process.kill()
    process.join(0.2)  # one that is stuck in the kernel is collected at a later start


def fate(process: BaseProcess) -> str | None:
    """How it ended, if it has."""
    if (code := process.exitcode) is None:
        return None
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def start(target: Callable[[Any], None], spec: Any) -> BaseProcess:
    process = multiprocessing.get_context("spawn").Process(target=_child, args=(target, spec), daemon=True)
    if sys.platform == "win32":
        process.start()
        return process
    # Ctrl-C and a hang-up go to the whole group, but are for the supervisor. A child inherits the mask, so it is
    # deaf to them even while Python starts. The tracker's own first start would lift the mask.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return process


def _child(target: Callable[[Any], None], spec: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # standard output is the supervisor's, and may have to be pure JSON
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would put strangers' faces on the disk
    if sys.platform == "linux":  # unlike a child's own watch on its parent, this also ends one that is stuck
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if (parent := multiprocessing.parent_process()) and parent.is_alive():
        start_logging(logging.WARNING)
        target(spec)


def _work(spec: WorkerSpec) -> None:
    gc.disable()  # until `settle`: start-up makes a great many objects, and keeps nearly all
    from agent.daemon.worker import run_worker

    run_worker(spec)


def _read(spec: Mapping[str, Any]) -> None:
    from streams.messages import ReaderSpec
    from streams.reader import run_reader

    threading.excepthook = lambda failure: _report_crash(failure.exc_type, failure.exc_traceback)
    try:
        run_reader(ReaderSpec(**spec))
    except Exception as error:
        _report_crash(type(error), error.__traceback__)
        raise SystemExit(1) from None


def _report_crash(kind: type[BaseException], trace: TracebackType | None) -> None:
    """Without the exception's text, in which FFmpeg quotes the address, password and all."""
    logging.error("A reader failed with %s, at:\n%s", kind.__name__, "".join(traceback.format_tb(trace)).rstrip())
