import pytest

from kgbrain_training import budget as module
from kgbrain_training.budget import Budget


class FakeTime:
    now = 100.0

    def monotonic(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "time", fake := FakeTime())
    return fake


def spend(budget, clock, kind, seconds, units=1):
    with budget.measure(kind, units):
        clock.now += seconds


def test_work_is_priced_at_the_pace_that_was_measured(clock):
    budget = Budget(minutes=1)
    spend(budget, clock, "step", 2.0)
    spend(budget, clock, "question", 3.0, units=1000)
    assert budget.seconds_for({"step": 10, "question": 5000, "untimed": 7}) == pytest.approx(35)
    assert budget.affords({"step": 24})
    assert not budget.affords({"step": 27})
    budget.charge(20)
    assert not budget.affords({"step": 24})


def test_the_pace_follows_a_machine_that_becomes_busy(clock):
    budget = Budget()
    for seconds in [0.1] * 1000 + [0.5] * 100:
        spend(budget, clock, "step", seconds)
    assert budget.seconds_for({"step": 1}) == pytest.approx(0.5, rel=0.05)
    assert budget.affords({"step": 1e9})


def test_reports_name_each_stage_and_may_reach_past_the_deadline(clock):
    reports = []
    budget = Budget(minutes=1, on_progress=reports.append)
    spend(budget, clock, "step", 30.0)
    budget.report("network")
    budget.report("network")
    budget.expect({"step": 3})
    budget.report("export")
    assert [report[:3] for report in reports] == [("network", 0.5, 30), ("export", 0.25, 90)]
