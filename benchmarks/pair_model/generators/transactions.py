"""Invoices and payments, with one vendor's other invoices and recurring payments as hard negatives."""

from .corruption import SourceStyle
from .domain import Attributes, Column, Domain, increment_number
from .organisations import create_organisation_name
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern, shift_date


class Transactions(Domain):
    columns = {
        "vendor": Column("text", "vendor|payee|merchant|Supplier Name|counterparty"),
        "reference": Column("code", "invoice_no|reference|ref|Document Number|order_id"),
        "date": Column("date", "date|invoice_date|posted|Value Date"),
        "amount": Column("amount", "amount|total|gross|debit"),
        "memo": Column("text", "memo|description|narrative"),
        "account": Column("code", "iban|account|vendor_no"),
        "street": Column("text", "vendor_address|remit_to"),
        "city": Column("name", "city|location"),
        "phone": Column("phone", "vendor_phone|phone"),
        "currency": Column("verbatim", "currency|ccy"),
        "tax": Column("amount", "tax|vat"),
        "buyer": Column("name", "buyer|approved_by|cardholder"),
    }
    identifying_column_sets = [
        ("vendor", "date", "amount"), ("vendor", "reference", "amount"), ("vendor", "reference", "date", "amount"),
    ]  # fmt: skip
    merged_columns = {"narrative|details|statement_text": ("vendor", "reference", "memo", "city")}
    mutable_groups = [("memo",), ("buyer",)]

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        vendors = [self.create_vendor() for _ in range(self.rng.choice([5, 30, 150, 600]))]
        self.vendors = ZipfSampler(vendors, self.rng)
        self.buyers = ZipfSampler([vocabulary.sample_full_name() for _ in range(40)], self.rng)
        self.max_posting_delay_days = self.rng.choice([0, 0, 3])
        # Fees and exchange rates change an amount between two ledgers.
        self.amount_deviation = self.rng.choice([0, 0, 0, 0.005, 0.02])

    def create_vendor(self) -> Attributes:
        return self.vocabulary.sample_address() | {
            "vendor": create_organisation_name(self.vocabulary),
            "account": fill_pattern("??##-####-####-####", self.rng),
            "currency": self.rng.choice(["USD"] * 6 + ["EUR", "GBP"]),
            "reference": fill_pattern(self.rng.choice(["INV-#####", "######", "??-2024-####", "?#######"]), self.rng),
            "memo": self.vocabulary.sample_words(1, 4),
        }

    def create_entity(self) -> Attributes:
        return self.create_invoice(self.vendors.sample())

    def create_invoice(self, vendor: Attributes) -> Attributes:
        return vendor | {
            "reference": increment_number(vendor["reference"], self.rng.randint(1, 9000)),
            "date": self.vocabulary.sample_date(2023, 2024),
            "amount": str(round(10 ** self.rng.uniform(1, 4.2), self.rng.choice([2, 2, 2, 0, -1]))),
            "memo": vendor["memo"] if self.rng.random() < 0.5 else self.vocabulary.sample_words(2, 6),
            "buyer": self.buyers.sample(),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        invoice = entity | {"reference": increment_number(entity["reference"], self.rng.randint(1, 60))}
        if self.rng.random() < 0.6:
            return invoice | {"date": shift_date(entity["date"], self.rng.choice([14, 30, 31, 61, 91]))}, {"date"}
        invoice["date"] = shift_date(entity["date"], self.rng.choice([0, 0, 1, 7]))
        return invoice | {"amount": self.create_invoice(entity)["amount"]}, {"amount"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        patterns = ["{0}", "{0}", "{0}", "{0} Ltd", "POS {0:.16} {1}", "{0:.20}*{1}", "Payment to {0}"]
        reference = entity["reference"]
        return entity | {
            "vendor": style.choose("vendor", patterns).format(entity["vendor"], fill_pattern("####", style.rng)),
            "reference": style.choose("reference", [reference] * 3 + [reference.removeprefix("INV-"), f"#{reference}"]),
            "date": shift_date(entity["date"], style.rng.randint(0, self.max_posting_delay_days)),
            "amount": f"{float(entity['amount']) * style.rng.gauss(1, self.amount_deviation):.2f}",
            "tax": f"{float(entity['amount']) / 6:.2f}",
        }
