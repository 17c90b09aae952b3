"""People, with household members, twins, parents of the same name, colleagues and namesakes as hard negatives."""

from anyascii import anyascii
from nicknames import NickNamer

from .corruption import SourceStyle
from .domain import ADDRESS_COLUMNS, ADDRESS_PARTS, Attributes, Column, Domain, increment_number, join_values
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern, shift_date

NICKNAMES = NickNamer()
RELATIONS = [*["household"] * 3, "twin", "twin", "child", "colleague", "colleague", "neighbour", "namesake", "namesake"]
COUNTRIES = [
    "United States|US|USA", "United Kingdom|GB|GBR", "Germany|DE|DEU", "France|FR|FRA", "India|IN|IND", "Brazil|BR|BRA",
    "Egypt|EG|EGY", "Nigeria|NG|NGA", "China|CN|CHN", "Mexico|MX|MEX", "Turkey|TR|TUR", "Poland|PL|POL", "Peru|PE|PER",
]  # fmt: skip


class People(Domain):
    columns = {
        "given_name": Column("name", "first_name|given_name|forename|FName|vorname"),
        "middle_name": Column("name", "middle_name|middle|MI"),
        "surname": Column("name", "last_name|surname|family_name|LName|nachname"),
        "suffix": Column("verbatim", "suffix|generation"),
        "birth_date": Column("date", "dob|date_of_birth|born|BirthDate"),
        "sex": Column("verbatim", "sex|gender"),
        "identifier": Column("code", "ssn|national_id|nhs_number|member_no|passport"),
        "email": Column("email", "email|e-mail|mail|Email Address"),
        "unit": Column("verbatim", "unit|address_2|flat"),
        **ADDRESS_COLUMNS,
        "employer": Column("text", "employer|company|organisation|affiliation"),
        "country": Column("verbatim", "country|nationality|citizenship"),
        "job": Column("text", "occupation|job_title|role"),
    }
    identifying_column_sets = [
        ("given_name", "surname", *columns)
        for columns in [
            ("birth_date",), ("birth_date", "street"), ("birth_date", "postcode"), ("street", "city"), ("email",),
            ("phone",), ("identifier", "birth_date"), ("employer", "city"), ("suffix", "street"),
            ("employer", "email", "street"), ("birth_date", "country"),
        ]
    ]  # fmt: skip
    merged_columns = {
        "name|full_name|Customer|contact": ("given_name", "middle_name", "surname", "suffix"),
        "address|full_address|residence": ADDRESS_PARTS,
    }
    reference_list_rate = 0.12
    mutable_groups = [
        ADDRESS_PARTS,
        (*ADDRESS_PARTS, "phone"),
        ("phone",),
        ("email",),
        ("surname",),
        ("employer", "job"),
    ]

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.identifier_pattern = self.rng.choice(["###-##-####", "#######", "??######?", "##########"])
        hosts = [f"{anyascii(vocabulary.sample_term('word')).lower()}.example" for _ in range(60)]
        self.email_hosts = ZipfSampler(hosts, self.rng, exponent=1.6)
        self.countries = ZipfSampler(self.rng.sample(COUNTRIES, len(COUNTRIES)), self.rng, self.rng.choice([0.3, 2.5]))
        self.employers = ZipfSampler([vocabulary.sample_title(1, 3) for _ in range(500)], self.rng)

    def create_entity(self) -> Attributes:
        vocabulary, sex = self.vocabulary, self.rng.choice(["male", "female"])
        person = vocabulary.sample_address() | {
            "given_name": vocabulary.sample_term(f"{sex}_name"),
            "middle_name": vocabulary.sample_term(f"{sex}_name") if self.rng.random() < 0.6 else "",
            "surname": vocabulary.sample_term("surname"),
            "suffix": "",
            "birth_date": vocabulary.sample_date(1935, 2008),
            "sex": sex,
            "identifier": fill_pattern(self.identifier_pattern, self.rng),
            "unit": str(self.rng.randint(1, 40)) if self.rng.random() < 0.25 else "",
            "employer": self.employers.sample(),
            "host": self.email_hosts.sample(),
            "country": self.countries.sample(),
            "job": vocabulary.sample_term("job"),
        }
        if self.rng.random() < 0.07:
            person["surname"] += self.rng.choice("- ") + vocabulary.sample_term("surname")
        return self.assign_email(person)

    def assign_email(self, person: Attributes) -> Attributes:
        pattern = self.rng.choice(["{0}.{1}", "{0[0]}{1}{2}", "{0}{1}{2}", "{1}_{0}", "{0}{2}"])
        local_part = anyascii(pattern.format(person["given_name"], person["surname"], self.rng.randrange(100)))
        return person | {"email": f"{local_part.lower().replace(' ', '')}@{person['host']}"}

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        household = ("surname", "phone", "country", *ADDRESS_PARTS)
        discriminating = {"given_name"}
        match self.sample_relation(RELATIONS):
            case "household":
                person = self.create_similar_entity(entity, *household)
                if self.rng.random() < 0.25:
                    return person | {"email": entity["email"]}, discriminating
            case "twin":
                person = self.create_similar_entity(entity, *household, "birth_date", "sex")
                person["given_name"] = self.vocabulary.sample_term(f"{entity['sex']}_name")
                discriminating = {"given_name", "identifier"}
            case "child":
                person = self.create_similar_entity(entity, *household, "given_name", "middle_name", "sex")
                person["birth_date"] = shift_date(entity["birth_date"], self.rng.randint(7000, 13000))
                if int(person["birth_date"][:4]) > 2024:
                    person["birth_date"] = shift_date(entity["birth_date"], -self.rng.randint(7000, 13000))
                elif entity["sex"] == "male":
                    person["suffix"] = self.rng.choice(["Jr", "Jr.", "III"])
                discriminating = {"birth_date"}
                if person["suffix"]:
                    entity["suffix"] = entity["suffix"] or "Sr"
                    discriminating = {"birth_date", "suffix"}
            case "colleague":
                person = self.create_similar_entity(entity, "employer", "phone", "host", *ADDRESS_PARTS)
                if self.rng.random() < 0.4:
                    person |= {"given_name": entity["given_name"], "sex": entity["sex"]}
                    discriminating = {"surname"}
                if self.rng.random() < 0.25:
                    return person | {"email": entity["email"]}, discriminating
            case "neighbour":
                person = self.create_similar_entity(entity, *ADDRESS_PARTS)
                person["unit"] = increment_number(entity["unit"] or "1", self.rng.randint(1, 5))
            case _:
                person = self.create_similar_entity(entity, "given_name", "surname", "sex")
                discriminating = {"birth_date", "identifier"}
        return self.assign_email(person), discriminating

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        record = dict(entity)
        nicknames = sorted(NICKNAMES.nicknames_of(entity["given_name"]))
        if nicknames and style.sample_error(0.8):
            record["given_name"] = style.rng.choice(nicknames).title()
        elif style.sample_error(0.15):
            record["given_name"] = entity["given_name"][0]
        if style.sample_error(0.15):
            record["given_name"], record["surname"] = record["surname"], record["given_name"]
        if style.sample_error(0.1):
            title = style.rng.choice(["Dr", "Mr" if entity["sex"] == "male" else "Ms"])
            record["given_name"] = join_values(title, record["given_name"])
        record["middle_name"] = entity["middle_name"][: style.choose("middle name", [None, None, 1, 1, 0])]
        record["sex"] = style.choose("sex", [entity["sex"][0].upper()] * 3 + [entity["sex"]])
        record["country"] = style.choose("country", entity["country"].split("|"))
        record["unit"] = entity["unit"] and style.choose("unit", ["Apt ", "Flat ", "#", "Unit "]) + entity["unit"]
        return record
