import pytest

from linkage.jobs.registry import get_job_function, get_job_name, register_job


def test_job_name_resolves_to_its_function():
    assert get_job_name(get_job_function("run.execute")) == "run.execute"


def test_duplicate_job_name_is_rejected():
    with pytest.raises(ValueError, match=r"'run\.execute' is already registered"):
        register_job("run.execute")(lambda progress: None)
