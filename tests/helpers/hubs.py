"""A real hub and publisher with no worker, turned by a thread, to which a test hands the events."""

import queue
import threading
from concurrent.futures import Future

import zmq

from agent.daemon.hub import Hub
from agent.folder import DataFolder
from store.events import EventLog
from store.people import People
from streams import endpoints
from streams.keys import Keyring
from streams.publisher import Publisher
from streams.sockets import sockets_in


class BareHub:
    def __init__(self, folder, also=None):
        self.endpoint = endpoints.local_events(folder)
        self.status = {"running": True}
        self._jobs = queue.Queue()
        self._thread = threading.Thread(target=self._run, args=(folder, also), daemon=True)

    def __enter__(self):
        self._thread.start()
        self.do(lambda: None)
        return self

    def __exit__(self, *_):
        self._jobs.put(None)
        self._thread.join()

    def do(self, job):
        """Run something in the thread that owns the database."""
        self._jobs.put((job, done := Future()))
        return done.result(30)

    def append(self, entries):
        def job():
            self.log.append("worker", entries, self.hub.age_s())
            self.hub.close_abandoned({"worker"})  # publishes what is new

        self.do(job)

    def _run(self, folder, also):
        with DataFolder(folder).open() as self.database, sockets_in(folder) as context:
            self.people = People(self.database)
            self.log = EventLog(self.database, self.people)
            self.publisher = Publisher(context)
            for endpoint in filter(None, (self.endpoint, also)):
                self.publisher.listen(endpoint, Keyring(folder))
            self.hub = Hub(self.database, self.database, self.publisher.publish)
            while self._turn():
                pass
            self.publisher.close()

    def _turn(self):
        zmq.select([self.publisher.questions], [], [], 0.01)
        self.publisher.answer(self.hub.page, lambda: self.status)
        if self._jobs.empty():
            return True
        if task := self._jobs.get():
            try:
                task[1].set_result(task[0]())
            except Exception as error:
                task[1].set_exception(error)
        return task is not None
