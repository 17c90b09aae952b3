from types import SimpleNamespace

import pytest

from annotations.services.db import throttling
from tests.annotations.helpers import lease_pair, make_queue


@pytest.mark.django_db
def test_batch_waits_until_the_answer_ends(monkeypatch):
    project, (ann,), _ = make_queue(pairs=1, annotators=1)
    lease_pair(project, ann)
    answer, pauses = throttling.prioritize_answer(), []

    def end_answer_in_third_pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            answer.__exit__(None, None, None)

    with monkeypatch.context() as patch:
        patch.setattr(throttling, "connection", SimpleNamespace(vendor="sqlite", in_atomic_block=False))
        patch.setattr(throttling, "MAX_WAIT_SECONDS", 60)
        patch.setattr(throttling.time, "sleep", end_answer_in_third_pause)
        answer.__enter__()
        assert [len(pauses) for _ in throttling.throttle_batches("ab")] == [0, 3]
