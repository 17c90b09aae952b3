"""Each case plants pairs that matchers are known to get wrong in a table with ordinary duplicates."""

import pytest

from tests.engine.generated_tables import PLANTED_COUNT, TableBuilder

HOME = ("last_name", "street", "city", "postcode", "phone")


def add_people(table, **extra_cells):
    table.add_entities(lambda: table.create_person() | extra_cells, lambda row: table.misspell(row, "last_name"))


def create_relative(table, person, *shared_names):
    return table.create_person() | {name: person[name] for name in (*HOME, *shared_names)}


def plant_twins(table):
    add_people(table)
    for _ in range(PLANTED_COUNT):
        person = table.create_person()
        table.add_pair(person, create_relative(table, person, "birth_date"), table.non_matches)


def plant_parents_of_the_same_name(table):
    add_people(table, suffix=None)
    for _ in range(PLANTED_COUNT):
        parent = table.create_person() | {"suffix": "Sr."}
        child = create_relative(table, parent, "first_name", "sex") | {"suffix": "Jr"}
        table.add_pair(parent, child, table.non_matches)


def plant_bridging_records(table):
    add_people(table)
    for _ in range(PLANTED_COUNT):
        person = table.create_person()
        table.add_pair(person, create_relative(table, person), table.non_matches)
        table.rows.append({name: person[name] for name in HOME})


def plant_shared_placeholders(table):
    add_people(table)
    for _ in range(PLANTED_COUNT):
        shared = {"phone": "123-456-7890", "ssn": "000-00-0000", "birth_date": "1900-01-01", "last_name": "Lee"}
        table.add_pair(table.create_person() | shared, table.create_person() | shared, table.non_matches)


def plant_recurring_invoices(table):
    vendors = [f"{table.create_word()} {table.create_word()} Ltd" for _ in range(40)]

    def create_invoice():
        amount = f"{table.rng.uniform(20, 5000):.2f}"
        number = f"A-{table.create_digits(6)}"
        return {"vendor": table.rng.choice(vendors), "date": table.create_date(), "amount": amount, "number": number}

    table.add_entities(create_invoice, lambda row: table.misspell(row, "vendor"))
    for _ in range(PLANTED_COUNT):
        invoice = create_invoice() | {"date": "2024-03-01"}
        following = invoice | {"date": "2024-04-01", "number": create_invoice()["number"]}
        table.add_pair(invoice, following, table.non_matches)


def create_company(table):
    address = table.create_person()
    name = f"{table.create_word()} {table.create_word()} {table.rng.choice(['Capital', 'Holdings', 'Partners'])}"
    return {"name": name, "street": address["street"], "city": address["city"]}


def plant_numbered_organisations(table):
    table.add_entities(lambda: create_company(table), lambda row: row | {"name": f"{row['name']} Ltd"})
    for _ in range(PLANTED_COUNT):
        company = create_company(table)
        table.add_pair(*(company | {"name": f"{company['name']} {n}"} for n in ("III", "IV")), table.non_matches)


def plant_flats_of_one_building(table):
    def create_dwelling():
        person = table.create_person()
        return {"address": person["street"], "city": person["city"], "postcode": person["postcode"]}

    table.add_entities(create_dwelling, lambda row: row | {"address": row["address"].upper()})
    for _ in range(PLANTED_COUNT):
        building = create_dwelling()
        flats = (building | {"address": f"{building['address']} Flat {unit}"} for unit in ("2B", "2D"))
        table.add_pair(*flats, table.non_matches)


def plant_products_of_another_size(table):
    def create_product():
        return {"title": f"{table.create_word()} {table.create_word()} Shampoo {table.rng.choice([100, 200])}ml"}

    table.add_entities(create_product, lambda row: {"title": row["title"].replace("0ml", "0 ML")})
    for _ in range(PLANTED_COUNT):
        product = create_product()
        table.add_pair(product, {"title": product["title"].replace("00ml", "50ml")}, table.non_matches)


def plant_legal_forms_in_another_script(table):
    def create_row():
        name = "".join(chr(table.rng.randrange(0x5000, 0x7000)) for _ in range(4))
        return {"name": f"株式会社{name}", "city": table.create_person()["city"]}

    table.add_entities(
        create_row, lambda row: row | {"name": row["name"].replace("株式会社", table.rng.choice(["㈱", ""]))}
    )


@pytest.mark.parametrize(
    "plant_case",
    [
        plant_twins,
        plant_parents_of_the_same_name,
        plant_bridging_records,
        plant_shared_placeholders,
        plant_recurring_invoices,
        plant_numbered_organisations,
        plant_flats_of_one_building,
        plant_products_of_another_size,
        plant_legal_forms_in_another_script,
    ],
)
def test_at_most_a_tenth_of_either_kind_of_pair_is_wrong(plant_case):
    table = TableBuilder()
    plant_case(table)
    assert max(table.compute_error_rates()) <= 0.1
