"""Items that take their steps together."""

from functools import partial

import pytest

from pat_tools.corpus.parallel import workers
from pat_tools.corpus.parallel.workers import Later, Workers
from pat_tools.errors import InputError, Notice, notify


def test_steps_are_grouped_and_results_failures_and_notices_keep_their_order(monkeypatch):
    monkeypatch.setattr(workers, "LARGEST_GROUP", 3)
    steps = []

    def second(item):
        steps.append(item.upper())
        notify(f"{item} went on")
        if item == "b":
            raise InputError("b failed")
        return item

    def first(item):
        steps.append(item)
        notify(f"{item} began")
        return item if item == "e" else Later(partial(second, item))

    with pytest.warns(Notice) as notices:
        results = list(map(str, Workers().attempt(first, list("abcdef"), "files")))
    assert "".join(steps) == "abcABCdeDfF"
    assert results == ["a", "b failed", "c", "d", "e", "f"]
    assert [str(each.message) for each in notices[:3]] == ["a began", "a went on", "b began"]
