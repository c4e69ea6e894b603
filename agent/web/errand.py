"""Work that needs an engine or a decoder goes to a child process, which ends once it is idle.

Its memory is then given back whole, and a file that crashes a decoder takes nothing else with it.
"""

import asyncio
import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any

import anyio

from agent.daemon import processes
from store.database import StoreError
from streams.errors import UserError

IDLE_S = 30.0


class Errands:
    """One at a time. For the event loop's thread, with whose end the kernel also ends the child."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._child: tuple[BaseProcess, Connection] | None = None
        self._dismissal: asyncio.TimerHandle | None = None

    async def run(self, job: str, *arguments: object, patience_s: float = 60.0) -> Any:
        """Call the function of this name in `agent.web.jobs`."""
        async with self._turn:
            if self._dismissal:
                self._dismissal.cancel()
            pipe = self._pipe()
            try:
                # Not to be cancelled, or the next errand would get this one's answer.
                result = await anyio.to_thread.run_sync(_ask, pipe, job, arguments, patience_s)
            except (EOFError, OSError) as error:
                self._dismiss()
                what = f"took over {patience_s:.0f} s" if isinstance(error, TimeoutError) else "crashed"
                raise UserError(f"the process that reads pictures {what}") from None
            finally:
                self._dismissal = asyncio.get_running_loop().call_later(IDLE_S, self._dismiss)
        if isinstance(result, Exception):
            raise result
        return result

    def _pipe(self) -> Connection:
        if self._child is None or not self._child[0].is_alive():
            ours, theirs = multiprocessing.Pipe()
            with theirs:
                self._child = processes.start(_serve, theirs), ours
        return self._child[1]

    def _dismiss(self) -> None:
        if self._child:
            processes.kill(self._child[0])
            self._child = None


def _ask(pipe: Connection, job: str, arguments: tuple[object, ...], patience_s: float) -> Any:
    pipe.send((job, arguments))
    if not pipe.poll(patience_s):
        raise TimeoutError
    return pipe.recv()


def _serve(pipe: Connection) -> None:
    while True:
        try:
            job, arguments = pipe.recv()
        except EOFError:
            return
        function: Callable[..., object] = resolve_name(f"agent.web.jobs:{job}")
        try:
            pipe.send(function(*arguments))
        except (UserError, StoreError) as error:
            pipe.send(UserError(str(error)))
