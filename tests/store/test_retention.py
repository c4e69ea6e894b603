import time

import pytest

from store.retention import DAY_S, AgeClock


@pytest.mark.parametrize(("pause_days", "counted_days"), [(40, 40), (3650, 0), (-3650, 0)])
def test_a_pause_between_runs_counts_only_if_it_can_be_believed(database, pause_days, counted_days):
    database.remember("age_s", 1000.0)
    database.remember("age_read_at_s", time.time() - pause_days * DAY_S)
    clock = AgeClock(database)
    assert clock.age_s() == pytest.approx(1000 + counted_days * DAY_S, abs=20)
    assert clock.jump_s() == pytest.approx((pause_days - counted_days) * DAY_S, abs=20)
    assert clock.jump_s() == 0
