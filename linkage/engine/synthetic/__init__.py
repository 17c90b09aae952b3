"""Seeded person records with known duplicates, in the manner of DBGen."""

from linkage.engine.synthetic.records import GeneratedData, generate_records
from linkage.engine.synthetic.settings import GeneratorSettings

__all__ = ["GeneratedData", "GeneratorSettings", "generate_records"]
