import polars as pl
import pytest

from linkage.engine.preprocessing.normalizers import normalize_values


@pytest.mark.parametrize(
    ("field_type", "variants", "expected"),
    [
        ("address", ["12 North Elm Street, Apartment 4", "12 N. Elm St. Flat 4"], "12 n elm st apt 4"),
        ("address", ["7 Orchard Gardens", "7 Orchard Gdns"], "7 orchard gdns"),
        ("date", ["令和2年3月4日", "March fourth 2020", "2020-03-04"], "20200304"),
        ("date", ["1990-03", "March 1990", "3/1990", "1990年3月"], "199003"),
        ("person", ["فاطمة عبد الله", "فاطمه عبدالله"], "ftmh bdllh"),
        ("text", ["㈱北方", "株式会社北方", "北方"], "beifang"),
    ],
)
def test_variants_normalize_to_one_value(field_type, variants, expected):
    assert normalize_values(pl.Series(variants), field_type).to_list() == [expected] * len(variants)
