import pytest

from agent.cluster.protocol import SILENT_AFTER_S, Report, WorkerHealth
from agent.cluster.roster import SILENT, Roster
from agent.daemon.protocol import CameraHealth

SILENCE = int(SILENT_AFTER_S) + 2


class Bench:
    """A roster with one camera, `door`, whose corrections are stored at once."""

    def __init__(self, watches=(), origins=()):
        self.watches, self.age_s, self.told = dict(watches), 0.0, []
        self.roster = Roster(dict(watches), origins, 0.0, remember_s=60)

    def hear(self, node, state=None, **fields):
        """Returns what the node is to run."""
        health = (CameraHealth("door", state),) if state else ()
        workers = (WorkerHealth(f"{node}'s worker", True, 0, 0, 0),)
        report = Report(node, ("door",), **{"ready": True, "workers": workers, "cameras": health} | fields)
        self.roster.hear(member := self.roster.member(node, self.age_s), report, self.age_s)
        return self.roster.cameras_of(member)

    def wait(self, ticks, **states):
        for _ in range(ticks):
            for node, state in states.items():
                self.hear(node, state)
            self.roster.tick()
            for each in list(self.roster.corrections(dict(self.watches), self.age_s)):
                self.told.append((each.node, each.health.state, each.age_s))
                self.watches = {"door": each.node} if each.health.state == "up" else {}
            self.age_s += 1


@pytest.fixture
def bench():
    """With the camera up on node a."""
    bench = Bench()
    assert bench.hear("a") == ["door"]
    bench.watches["door"] = "a"
    bench.wait(5, a="up")
    return bench


def test_a_node_gets_no_camera_until_it_is_ready():
    assert Bench().hear("a", ready=False) == []


def test_a_second_node_stands_by_until_the_first_leaves(bench):
    bench.wait(30, a="up", b=None)
    assert (bench.hear("b"), bench.told) == ([], [])
    bench.hear("a", leaving=True)
    assert bench.hear("b") == ["door"]
    assert bench.roster.origins() == {"b's worker"}


def test_a_silent_nodes_camera_is_down_from_its_last_word_and_up_again_when_it_is_back(bench):
    bench.wait(SILENCE)
    assert bench.told == [("a", "down", 4.0)]
    assert bench.roster.health("door").cause == SILENT
    bench.wait(10, a="up")
    assert [told[:2] for told in bench.told] == [("a", "down"), ("a", "up")]


def test_a_replaced_node_that_comes_back_carries_on_only_until_the_other_has_a_picture(bench):
    bench.wait(SILENCE)
    assert bench.hear("b") == bench.hear("a", "up") == ["door"]
    bench.watches["door"] = "b"
    bench.wait(1, b="up")
    assert bench.hear("a", "up") == []


def test_a_report_that_lags_behind_the_events_is_not_believed(bench):
    del bench.watches["door"]  # its `camera_down` is stored
    bench.wait(2, a="up")
    bench.wait(5, a="down")
    assert bench.told == []


def test_a_silent_nodes_visits_stay_open_until_it_is_forgotten(bench):
    bench.wait(55)
    assert bench.roster.origins() == {"a's worker"}
    bench.wait(10)
    assert (bench.roster.origins(), bench.roster.members) == (set(), {})


def test_a_new_hub_waits_for_the_nodes_of_the_last():
    bench = Bench({"door": "a"}, {"a's worker", "a dead worker"})
    bench.wait(5, b=None)
    assert (bench.hear("b"), bench.hear("a", "up")) == ([], ["door"])
    assert "a dead worker" in bench.roster.origins()
    bench.wait(60, a="up")
    assert (bench.told, "a dead worker" in bench.roster.origins()) == ([], False)
