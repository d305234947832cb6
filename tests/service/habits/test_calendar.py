from datetime import datetime
from zoneinfo import ZoneInfo

from kgbrain.habits.calendar import days_before


def test_the_same_hour_on_earlier_days_follows_summer_time():
    paris = ZoneInfo("Europe/Paris")
    tuesday = datetime(2026, 3, 31, 8, tzinfo=paris).timestamp()
    shifts, is_such_a_day = days_before(tuesday, paris)
    hours = {
        datetime.fromtimestamp(tuesday - 86_400 * d + shifts[d], paris).hour for d in range(300)
    }
    assert hours == {8}
    assert is_such_a_day.tolist() == [True, True, False, False, True, True, True]
