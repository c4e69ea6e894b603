"""What must be in the environment before NumPy, numba or ONNX Runtime loads. Child processes inherit it."""

import os
from pathlib import Path

from streams.endpoints import data_folder

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def prepare() -> None:
    # Doorward scales by processes. Left alone, each library starts a thread for every core in each of them.
    os.environ.update(dict.fromkeys((*_THREAD_LIMITS, "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"))
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if not os.access(Path(__file__).parent, os.W_OK):  # numba caches beside the source, if it can
        os.environ.setdefault("NUMBA_CACHE_DIR", str(data_folder() / "cache"))
