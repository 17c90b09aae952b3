"""The examples of docs/plug-ins.md, installed by their entry point. A subprocess keeps them out of this registry."""

import dataclasses
import json
import os
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from scipy.special import expit

from tests.support.documented import read_documented_examples

REPOSITORY = Path(__file__).parents[2]
SCRIPT = """
import json
from pathlib import Path

from linkage.engine.config import Config
from linkage.engine.deciding.model import Fitted
from linkage.engine.io.yaml_settings import load_yaml
from linkage.engine.pipeline import link_sources
from linkage.engine.registry import parse_method
from tests.engine.linking import build_labels, build_sources, compare_sources

config = load_yaml(Path("config.yaml").read_text(), Config, "config.yaml")
sources = build_sources("code\\nabc\\ncab\\nxyz\\nlonger")
candidates = compare_sources(sources, config)[2].candidates
result = link_sources(sources, config)
restored = parse_method(Fitted, json.loads(result.fitted_model.model_dump_json()))
retrained = link_sources(sources, config, build_labels((0, 1, True), (0, 2, False))).fitted_model
print(json.dumps({
    "title": config.searching[0].title,
    "pairs": candidates.pairs.to_frame().rows(),
    "distances": candidates.distances[0].tolist(),
    "probability": restored.predict(candidates).tolist(),
    "log_odds": sum(contribution.weight for contribution in restored.explain(candidates)),
    "diagnostic": retrained.drawings(candidates.fields)[0].values,
    "decision": result.scored_pairs.decision.tolist(),
}))
"""


@pytest.fixture(scope="module")
def script_output(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plug_in")
    (directory / "tailor_example.py").write_text("\n".join(read_documented_examples("plug-ins.md", "python")))
    (directory / "config.yaml").write_text(read_documented_examples("plug-ins.md", "yaml")[0])
    project = tomllib.loads(read_documented_examples("plug-ins.md", "toml")[0])["project"]
    ((group, entry_points),) = project["entry-points"].items()
    ((name, module),) = entry_points.items()
    (metadata_directory := directory / "tailor_example-1.dist-info").mkdir()
    (metadata_directory / "METADATA").write_text("Name: tailor-example\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}\n")
    environment = os.environ | {"PYTHONPATH": f"{directory}{os.pathsep}{REPOSITORY}"}
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=directory, env=environment))


def test_searcher_pairs_values_of_equal_length(script_output):
    assert (script_output["title"], script_output["pairs"]) == ("Same length of code", [[0, 1], [0, 2], [1, 2]])


def test_comparator_gives_anagrams_distance_zero(script_output):
    assert script_output["distances"] == [0, 1, 1]


def test_restored_model_uses_configured_slope(script_output):
    assert script_output["probability"] == pytest.approx(expit([8 * 0.3, 8 * -0.7, 8 * -0.7]))


def test_contributions_sum_to_log_odds(script_output):
    assert expit(script_output["log_odds"]) == pytest.approx(script_output["probability"][0])


def test_labels_move_model_boundary(script_output):
    assert script_output["diagnostic"] == {"slope": 8, "boundary": 0.5}


def test_cut_sends_most_uncertain_pair_to_review(script_output):
    assert script_output["decision"] == [1, 0, 0]


def test_documented_types_have_documented_members():
    table = (REPOSITORY / "docs" / "plug-ins.md").read_text(encoding="utf-8").partition("## Types")[2]
    rows = re.findall(r"^\| (?:`([\w.]+)` )?\| (`.*?) \|", table, re.MULTILINE)
    assert rows
    for path, members in rows:
        if path:
            documented_type = pkgutil.resolve_name(f"linkage.engine.{path}")
        available = {*dir(documented_type), *(field.name for field in dataclasses.fields(documented_type))}
        assert set(re.findall(r"`(\w+)", members)) <= available, documented_type
