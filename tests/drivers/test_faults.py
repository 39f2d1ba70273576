"""Sorting errors."""

from datetime import timedelta

import pytest

from tests.drivers.acp import NOW
from wakeful.drivers.faults import classify


@pytest.mark.parametrize(
    ("text", "category", "wait"),
    [
        ("Authentication required", "sign_in", None),
        ("API Error: 401 invalid x-api-key", "sign_in", None),
        ("API Error: 529 Overloaded", "transient", None),
        ("exceeded retry limit, last status: 429 Too Many Requests", "transient", None),
        ("429: rate limit exceeded for this API key", "transient", None),
        ("Connection error.", "transient", None),
        ("429 You exceeded your current quota", "quota", None),
        ("You've hit your usage limit. Try again in 2 hours 5 minutes.", "quota", 7500),
        ("You've hit your limit · resets 3pm (Europe/London)", "quota", 3 * 3600 + 60),
        ("Your quota will reset after 1h2m3s.", "quota", 3723),
        (f"usage limit reached|{int(NOW.timestamp()) + 60}", "quota", 60),
        ("prompt is too long: 250000 tokens", "limit", None),
        ("No such file: /srv/500/a.txt", "unknown", None),
    ],
)
def test_an_error_is_sorted_by_what_can_be_done(text, category, wait):
    fault = classify(text, NOW)
    assert (fault.category, fault.reason) == (category, text)
    assert fault.resets_at == (wait and NOW + timedelta(seconds=wait))
