"""The daemon's side of a subscription: it publishes events, and answers those who missed some."""

from collections.abc import Callable
from contextlib import ExitStack

import zmq

from streams import endpoints
from streams.errors import UserError
from streams.events import Page, Since, Status, topic
from streams.keys import Keyring
from streams.sockets import Context, bind, open_socket, send, waiting
from streams.typed import one_of, tagged
from streams.wire import Inbox, Message, pack

MAX_QUESTION_BYTES = 4096
_QUESTION: Callable[[Message], Since | Status] = one_of(Since, Status)


class Publisher:
    """A subscriber that is slow loses messages here, and gets them back by asking. Nothing waits for it."""

    def __init__(self, context: Context) -> None:
        self.inbox = Inbox(MAX_QUESTION_BYTES)
        self.questions = open_socket(context, zmq.ROUTER, MAX_QUESTION_BYTES)
        self.questions.sndhwm = 8  # answers are large, and an honest subscriber waits for each
        self._events = open_socket(context, zmq.PUB, MAX_QUESTION_BYTES)
        self._events.linger = 200  # the last `left`s, on the way out
        self._closing = ExitStack()

    def listen(self, endpoint: str, keyring: Keyring) -> None:
        """Give a local endpoint first: one beyond loopback turns on CURVE for itself and all that follow."""
        if not endpoints.is_local(endpoint):
            self._demand_keys(endpoint, keyring)
        bind(self._events, endpoint)
        bind(self.questions, endpoints.history(endpoint))

    def publish(self, message: Message) -> None:
        send(self._events, topic(message), pack(message))

    def answer(self, page: Callable[[Since], Page | None], status: Callable[[], Message]) -> None:
        for sender, question in waiting(self.questions, self.inbox, _QUESTION):
            if isinstance(question, Status):
                send(self.questions, *sender, pack(status()))
            elif found := page(question):
                send(self.questions, *sender, tagged(found))

    def close(self) -> None:
        self._events.close()
        self.questions.close()
        self._closing.close()

    def _demand_keys(self, endpoint: str, keyring: Keyring) -> None:
        if not keyring.allowed():
            raise UserError(
                f"{endpoint} can be reached from other machines, so it needs CURVE and a list of allowed keys: "
                "make one for each subscriber with `doorward keys NAME`"
            )
        self._closing.enter_context(keyring.guarding(self._events, self.questions))
