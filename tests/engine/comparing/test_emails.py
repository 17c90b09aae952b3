import numpy as np
import polars as pl
import pytest

from linkage.engine.comparing.emails import Emails
from linkage.engine.data.columns import EncodedColumn


@pytest.mark.parametrize(
    ("other", "is_close"),
    [
        ("swihte62@example.org", True),
        ("swhite62@examp1e.org", True),
        ("bwhite62@example.org", False),
        ("swhite92@example.org", False),
    ],
)
def test_another_initial_or_number_is_not_a_typing_error(other, is_close):
    column = EncodedColumn.from_cells(pl.Series(["swhite62@example.org", other]))
    assert (Emails().distances(column, np.array([0]), np.array([1]))[0] <= Emails.levels[-1]) == is_close
