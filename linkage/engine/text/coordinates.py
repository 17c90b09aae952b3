"""Parses latitude and longitude in decimal degrees, or in degrees, minutes and seconds."""

import polars as pl

# About one metre.
DECIMAL_COUNT = 5
_NUMBER = r"[0-9]{1,3}(?:\.[0-9]+)?"
_ANGLE = (
    rf"(?<sign#>[-+])?(?<degrees#>{_NUMBER})\s*(?:°\s*(?:(?<minutes#>{_NUMBER})['′]\s*"
    rf"""(?:(?<seconds#>{_NUMBER})(?:["″]|''))?)?)?\s*(?<hemisphere#>[nsew])?"""
)
_POINT = rf"^(?<wkt>point)?[\s(\[]*{_ANGLE.replace('#', '1')}[\s,;/]+{_ANGLE.replace('#', '2')}[\s)\]]*$"


def parse_coordinates(values: pl.Series) -> pl.DataFrame:
    """Return `latitude` and `longitude`, or nulls. Latitude is first, except in WKT or after a longitude with E or W.

    The point 0, 0 is null: geocoders return it for an unknown address.
    """
    text = values.str.to_lowercase().str.replace_all("−", "-", literal=True)
    text = text.str.replace(r"^(-?[0-9]+),([0-9]+[\s;]+-?[0-9]+),([0-9]+)$", "${1}.${2}.${3}")
    first, second = _compute_angle(1), _compute_angle(2)
    is_reversed = pl.col("wkt").is_not_null() | pl.col("hemisphere1").is_in(["e", "w"]).fill_null(False)
    latitude, longitude = pl.col("latitude"), pl.col("longitude")
    is_valid = (latitude.abs() <= 90) & (longitude.abs() <= 180) & ((latitude != 0) | (longitude != 0))
    return (
        text.str.extract_groups(_POINT)
        .struct.unnest()
        .select(
            latitude=pl.when(is_reversed).then(second).otherwise(first),
            longitude=pl.when(is_reversed).then(first).otherwise(second),
        )
        .select(pl.when(is_valid).then(pl.all().round(DECIMAL_COUNT)))
    )


def _compute_angle(index: int) -> pl.Expr:
    degrees, minutes, seconds = (
        pl.col(f"{unit}{index}").cast(pl.Float64) for unit in ("degrees", "minutes", "seconds")
    )
    is_negative = pl.col(f"sign{index}").eq_missing("-") | pl.col(f"hemisphere{index}").is_in(["s", "w"])
    return (degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600) * pl.when(is_negative).then(
        -1
    ).otherwise(1)
