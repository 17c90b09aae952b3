from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from linkage.engine.io.readers.limits import MAX_ROWS

Rate = Annotated[float, Field(ge=0, le=1)]


class GeneratorSettings(BaseModel):
    """Error rates apply to duplicates. A person's first record has no errors other than missing values."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    records: int = Field(1000, ge=2, le=MAX_ROWS, title="Records", description="How many to make, duplicates included.")
    seed: int = Field(0, ge=0, title="Seed", description="The same seed and settings give the same records.")
    tables: int = Field(
        1, ge=1, le=2, title="Tables", description="One to deduplicate, or two that each hold a person at most once."
    )
    duplicates: float = Field(
        0.3, ge=0, le=0.9, title="Duplicates", description="The share of records that repeat an earlier one."
    )
    distribution: Literal["poisson", "uniform", "zipf"] = Field(
        "poisson", title="Duplicates per person", description="How duplicates are spread over people in one table."
    )
    most_duplicates: int = Field(
        5, ge=1, le=50, title="Most duplicates of one person", description="Applies to one table only."
    )
    households: Rate = Field(
        0.3, title="Households", description="The share of people who join another's address, mostly with the surname."
    )
    typos: Rate = Field(0.1, title="Typos", description="The chance of a slip on the keyboard, per value.")
    phonetic: Rate = Field(0.06, title="Phonetic errors", description="The chance that a name is spelt by ear.")
    ocr: Rate = Field(0.03, title="OCR errors", description="The chance that a scanner misreads a value.")
    nicknames: Rate = Field(0.1, title="Nicknames", description="The chance of a nickname for the first name.")
    initials: Rate = Field(0.03, title="Initials", description="The chance that the first name is cut to a letter.")
    swaps: Rate = Field(
        0.04, title="Swaps", description="The chance of swapped first and last names, and of swapped day and month."
    )
    wrong_dates: Rate = Field(0.08, title="Wrong dates", description="The chance of a wrong day, month or year.")
    new_surnames: Rate = Field(0.03, title="New surnames", description="The chance that the surname has changed.")
    moves: Rate = Field(0.12, title="Moves", description="The chance that the person lives at a new address.")
    missing: Rate = Field(0.05, title="Missing values", description="The chance that any value is left empty.")

    @property
    def duplicate_count(self) -> int:
        return min(
            round(self.records * self.duplicates),
            self.records * self.max_duplicates_per_person // (self.max_duplicates_per_person + 1),
        )

    @property
    def max_duplicates_per_person(self) -> int:
        return self.most_duplicates if self.tables == 1 else 1

    @model_validator(mode="after")
    def check_duplicate_rate(self) -> Self:
        max_rate = self.max_duplicates_per_person / (self.max_duplicates_per_person + 1)
        if self.duplicates > max_rate:
            cause = "two tables" if self.tables == 2 else f"at most {self.most_duplicates} per person"
            raise ValueError(f"With {cause}, the share of duplicates cannot be above {int(max_rate * 100) / 100}")
        return self
