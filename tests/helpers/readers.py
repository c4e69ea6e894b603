"""Real reader processes, with the test in the worker's place."""

import multiprocessing
import time

import zmq

from streams.feed import Feed
from streams.frames import Request
from streams.messages import Delivery, ReaderSpec
from streams.reader import run_reader


class Rig:
    def __init__(self):
        self.context = zmq.Context()
        self.feed = Feed(self.context, "tcp://127.0.0.1:*")
        self.request = Request(interval_s=0.13)
        self.readers = []
        self.reports = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for reader in self.readers:
            reader.kill()
            reader.join()
        self.context.destroy(linger=0)

    def start(self, source, camera="door", **spec):
        reader_spec = ReaderSpec(camera, str(source), self.feed.endpoint, **spec)
        reader = multiprocessing.get_context("spawn").Process(target=run_reader, args=(reader_spec,), daemon=True)
        reader.start()
        self.readers.append(reader)
        self.feed.ask(camera, self.request)
        return reader

    def until(self, kind, where=lambda report: True, timeout_s=30):
        """Work as a worker does until a report of this kind comes, and return it."""
        deadline_s = time.monotonic() + timeout_s
        while report := self.feed.receive(deadline_s - time.monotonic()):
            self.reports.append(report)
            if isinstance(report, Delivery):
                self.feed.ask(report.camera, self.request)
            if isinstance(report, kind) and where(report):
                return report
            if time.monotonic() > deadline_s:
                break
        raise AssertionError(f"no {kind} within {timeout_s} s; the last were {self.reports[-3:]}")

    def seen(self, kind, camera=None):
        return [report for report in self.reports if isinstance(report, kind) and camera in (None, report.camera)]
