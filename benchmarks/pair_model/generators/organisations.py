"""Organisations, with branches, numbered funds, subsidiaries and co-tenants as hard negatives."""

from anyascii import anyascii

from .corruption import SourceStyle
from .domain import ADDRESS_COLUMNS, ADDRESS_PARTS, Attributes, Column, Domain, format_series_number, join_values
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern

LEGAL_FORMS = [
    "Inc|Inc.|Incorporated", "Ltd|Ltd.|Limited", "LLC|L.L.C.", "Corp|Corporation|Corp.", "Co|Company|& Co.",
    "GmbH|G.m.b.H.", "SA|S.A.", "PLC|plc", "LP|L.P.", "BV|B.V.", "",
]  # fmt: skip
SECTORS = (
    "Services Group Holdings International Technologies Management Associates Capital Construction Consulting Systems "
    "Manufacturing Logistics Energy Foods Insurance Bank Media Motors Properties Pharmaceuticals Engineering Trading "
    "Foundation University Hospital Laboratories Electric Textiles Shipping Dental Plumbing Software Mining Brothers"
)


def create_organisation_name(vocabulary: Vocabulary) -> str:
    surname = vocabulary.sample_term("surname")
    stems = [
        surname,
        f"{surname} and {vocabulary.sample_term('surname')}",
        vocabulary.sample_title(1, 2),
        vocabulary.sample_title(2, 3),
        f"{vocabulary.sample_term('city')} {vocabulary.sample_title(1, 1)}",
        fill_pattern("???", vocabulary.rng),
    ]
    return f"{vocabulary.rng.choice(stems)} {ZipfSampler(SECTORS.split(), vocabulary.rng).sample()}"


class Organisations(Domain):
    is_free_text = True
    columns = {
        "name": Column("text", "name|company|organisation|Business Name|supplier|legal_name"),
        **ADDRESS_COLUMNS,
        "registration": Column("code", "company_number|vat|ein|registration|tax_id"),
        "website": Column("verbatim", "website|url|homepage"),
        "sector": Column("text", "industry|sector|category"),
        "founded": Column("date", "founded|incorporated|start_date"),
        "contact": Column("name", "contact|director|owner"),
        "employee_count": Column("verbatim", "employees|size|staff"),
        "description": Column("text", "description|about|activity"),
    }
    identifying_column_sets = [("name",), ("name", "city"), ("name", "street"), ("name", "street", "phone")]
    merged_columns = {"address|location|registered_office": ADDRESS_PARTS}
    reference_list_rate = 0.15
    mutable_groups = [ADDRESS_PARTS, ("phone",), ("contact",), ("sector", "description")]

    def create_entity(self) -> Attributes:
        vocabulary, name = self.vocabulary, create_organisation_name(self.vocabulary)
        return vocabulary.sample_address() | {
            "name": name,
            "legal_form": self.rng.choice(LEGAL_FORMS),
            "series": "",
            "number": "",
            "registration": fill_pattern("##-#######", self.rng),
            "website": "".join(filter(str.isalnum, anyascii(name).lower()))[: self.rng.randint(9, 22)] + ".example",
            "sector": self.rng.choice(SECTORS.split()),
            "founded": vocabulary.sample_date(1950, 2024),
            "contact": vocabulary.sample_full_name(),
            "employee_count": str(int(10 ** self.rng.uniform(0.3, 4))),
            "description": vocabulary.sample_words(4, 20),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        office = ("street", "city", "postcode", "region")
        group = ("name", "legal_form", "website", "sector", "description")
        match self.sample_relation(["branch", "numbered", "numbered", "subsidiary", "co-tenant"]):
            case "branch":
                branch = self.create_similar_entity(entity, *group)
                branch |= {
                    "series": self.rng.choice(["Store", "Branch", "No."]),
                    "number": str(self.rng.randint(1, 900)),
                }
                return branch, {"name"}
            case "numbered":
                fund = self.create_similar_entity(entity, *group, *office, "phone", "contact")
                series = entity["series"] or self.rng.choice(["Fund", "Partners", "Trust", "Local", "Series"])
                entity |= {"series": series, "number": entity["number"] or "1"}
                return fund | {"series": series, "number": str(int(entity["number"]) + self.rng.randint(1, 3))}, {
                    "name"
                }
            case "subsidiary":
                subsidiary = self.create_similar_entity(entity, "legal_form", *office)
                name = f"{entity['name'].rsplit(maxsplit=1)[0]} {subsidiary['sector']}"
                return subsidiary | {"name": name}, {"registration"}
            case _:
                return self.create_similar_entity(entity, *office), {"name"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        name = entity["name"]
        if len(name.split()) > 2 and style.sample_error(0.4):
            name = name.rsplit(maxsplit=1)[0]
        if style.sample_error(0.15):
            name = style.rng.choice([f"The {name}", f"{name} ({entity['city']})", f"{name} c/o {entity['contact']}"])
        legal_form = style.choose("legal form", [*entity["legal_form"].split("|"), ""])
        return entity | {
            "name": join_values(name, entity["series"], format_series_number(entity["number"], style), legal_form),
            "website": style.choose("url", ["{}", "www.{}", "https://www.{}/", "http://{}"]).format(entity["website"]),
            "employee_count": str(round(int(entity["employee_count"]) * style.rng.choice([1, 1, 0.9, 1.2]))),
        }
