"""Scripted scenes of ORL faces, played to a recogniser with no video in between."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from agent.demo.orl import orl_pictures
from agent.identity.gallery import Gallery
from agent.recogniser import Options, Recogniser
from agent.vision.portraits import cut_portrait
from streams.frames import Frame

WIDTH, HEIGHT = 480, 240
RATE = 15
pictures = cache(orl_pictures)


@dataclass(frozen=True)
class Actor:
    """An ORL person with the centre of their head at (x, y). Pictures 0-4 are enrolled; scenes use 5-9."""

    person: int
    x: float = WIDTH / 2
    y: float = HEIGHT / 2
    picture: int = 5
    height_px: float = 100
    light: float = 1.0


def draw(actors):
    """Later actors stand in front."""
    scene = np.full((HEIGHT, WIDTH, 3), 50, np.uint8)
    for actor in actors:
        head = cv2.convertScaleAbs(pictures(actor.person)[actor.picture], alpha=actor.light)
        scale = actor.height_px / len(head)
        head = cv2.resize(head, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        shift = np.float32([[1, 0, actor.x - head.shape[1] / 2], [0, 1, actor.y - len(head) / 2]])
        cv2.warpAffine(head, shift, (WIDTH, HEIGHT), scene, borderMode=cv2.BORDER_TRANSPARENT)
    return scene


@cache
def portraits(engine, person, numbers=range(5)):
    photos = [draw([Actor(person, picture=number, height_px=112)]) for number in numbers]
    return [cut_portrait(photo, faces[0]) for photo in photos if (faces := engine.detector.search(photo, 50))]


@cache
def template(engine, person, numbers=range(5)):
    return engine.template(portraits(engine, person, numbers))


class Stage:
    """A recogniser whose gallery holds these ORL people, each under their number as text."""

    def __init__(self, engine, people, **options):
        self.gallery = Gallery(engine)
        for person in people:
            self.gallery.put(str(person), template(engine, person))
        self.recogniser = Recogniser(engine, self.gallery, Options(seed=0, **options))
        self.events = []
        self.time_s = 0.0

    def play(self, duration_s, script=lambda _: []):
        """`script` gives the actors at each time since this call."""
        start_s = self.time_s
        while self.time_s < start_s + duration_s:
            self.events += self.recogniser.process(Frame.whole(self.time_s, draw(script(self.time_s - start_s))))
            self.time_s += np.ceil(self.recogniser.request().interval_s * RATE) / RATE
        return self

    def finish(self):
        self.events += self.recogniser.finish()
        return self

    def stories(self):
        """For each track in the order of appearing, its events in a word or two."""
        tracks = {}
        for event in self.events:
            detail = event.outcome if event.type == "left" else event.person_id
            tracks.setdefault(event.track, []).append(f"{event.type} {detail}" if detail else event.type)
        return list(tracks.values())

    def of(self, kind):
        return [event for event in self.events if event.type == kind]


def swaying(person, x=WIDTH / 2, **looks):
    """A script for someone who shifts their weight and changes expression."""
    return lambda t: [Actor(person, x + 14 * np.sin(2 * t), picture=5 + int(t / 0.7) % 5, **looks)]


def named(person):
    return ["appeared", f"identified {person}", "left identified"]
