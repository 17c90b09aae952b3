import numpy as np
import polars as pl

from linkage.engine.comparing.agreement import Agreement, classify_agreements, select_grouping_fields
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import ComparisonVectors


def test_values_are_similar_up_to_the_middle_level():
    frame = pl.DataFrame({"distance_0": pl.Series([0, 0.2, 0.21, np.nan], dtype=pl.Float32, strict=False)})
    frame = frame.with_columns(left=0, right=1, holders_0=1.0)
    vectors = ComparisonVectors.from_frame(frame, [Field(name="city", levels=[0, 0.2, 0.4])])
    assert classify_agreements(vectors).tolist() == [list(Agreement)]


def test_grouping_prefers_the_field_that_explains_the_probability():
    agreements = np.random.default_rng(0).integers(0, 4, (5, 400))
    assert select_grouping_fields(agreements, agreements[3] / 4) == [3]


def test_grouping_uses_every_field_while_the_groups_stay_large():
    agreements = np.random.default_rng(0).integers(0, 2, (3, 2000))
    assert select_grouping_fields(agreements, agreements[0] / 2) == [0, 1, 2]
