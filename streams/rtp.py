"""Noticing that part of a picture never arrived over RTSP.

Even over TCP, a camera whose Wi-Fi is slow drops packets. The H.265 decoder makes a smear of what is left, and only
FFmpeg's log tells of it.
"""

import logging
from collections.abc import Iterator
from typing import Any

import av

OPTIONS = {"reorder_queue_size": "2"}
"""Only a client with a queue looks at the sequence numbers. Nothing waits in it unless one is missing."""
_LOSS = "RTP: missed"


def flag_losses(packets: Iterator["av.Packet[Any]"]) -> Iterator["av.Packet[Any]"]:
    """The packets, with `is_corrupt` set on those during which something was lost."""
    logging.getLogger("libav").setLevel(logging.CRITICAL + 1)  # FFmpeg's other lines may quote the password
    av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)
    while True:
        with av.logging.Capture() as lines:
            packet = next(packets, None)
        if packet is None:
            return
        packet.is_corrupt |= any(text.startswith(_LOSS) for _, _, text in lines)
        yield packet
