from pathlib import Path

import pytest

from linkage.engine import registry
from linkage.engine.comparing.comparator import Comparator
from linkage.engine.comparing.fields import Field
from linkage.engine.config import Config
from linkage.engine.deciding.cut import Cut
from linkage.engine.deciding.model import Model
from linkage.engine.io.yaml_settings import load_yaml
from linkage.engine.pipeline import link_sources
from linkage.engine.searching.searcher import Searcher
from tests.engine.stage_inputs import convert_to_set, prepare_generated_people
from tests.support.documented import read_documented_examples

MANUAL = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text(encoding="utf-8")


def test_the_example_configuration_links_generated_people():
    sources, ground_truth, *_ = prepare_generated_people(1)
    result = link_sources(
        sources, load_yaml(read_documented_examples("configuration.md", "yaml")[0], Config, "example")
    )
    assert len(
        convert_to_set(result.scored_pairs.pairs[result.scored_pairs.predicted_match]) & convert_to_set(ground_truth)
    ) > 0.8 * len(ground_truth)


@pytest.mark.parametrize("kind", [Searcher, Comparator, Model, Cut])
def test_the_reference_lists_every_method_with_its_settings(kind):
    for name, method in registry.get_registered_methods(kind).items():
        row = " ".join(line for line in MANUAL.splitlines() if line.startswith(f"| `{name}` |"))
        assert row and [setting for setting in method.model_fields if f"`{setting}`" not in row] == ["method"], name


def test_the_reference_lists_every_key():
    assert [key for key in [*Config.model_fields, *Field.model_fields] if f"`{key}`" not in MANUAL] == []
