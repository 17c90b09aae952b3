"""Plans the removal of records from files of pairs: ground truth, audits, patterns, label imports and gold sets."""

import polars as pl

from annotations.models import GoldSet
from annotations.services.erasure import frames
from annotations.services.erasure.plan import ErasurePlan
from annotations.services.erasure.redaction import Redactor
from annotations.services.erasure.scope import ErasureScope
from annotations.services.labels import imports
from linkage.models import Truth
from linkage.storage import files as storage

GOLD_SET_NOTICE = "\n\nERASURE\nPairs of erased records were removed after freezing, so the counts above are too high."


def plan_label_files(scope: ErasureScope, plan: ErasurePlan, redactor: Redactor) -> None:
    project = scope.project
    truths, groups = list(Truth.objects.filter(project=project)), list(project.pattern_groups.all())
    audits = [audit for audit in project.audits.all() if storage.get_storage_path(audit.labels_file).exists()]
    gold_sets, label_imports = (
        list(project.gold_sets.exclude(method="")),
        list(project.label_imports.exclude(counts={})),
    )
    for subdirectory, retained_names in {
        "truth": {truth.pairs_file for truth in truths},
        "patterns": {group.pairs_file for group in groups},
        "audits": {audit.labels_file for audit in audits},
        "gold": {gold_set.directory for gold_set in gold_sets},
        "imports": {label_import.directory for label_import in label_imports},
    }.items():
        plan.delete_other_files(f"{project.directory}/{subdirectory}", retained_names)
    for truth in truths:
        plan.update_row(truth, pair_count=len(_plan_pair_file(scope, plan, truth.pairs_file)))
    for audit in audits:
        _plan_pair_file(scope, plan, audit.labels_file)
    for group in groups:
        sample = frames.remove_by_id(scope, storage.scan_frame(group.pairs_file).head(group.sample_size)).collect()
        plan.update_row(group, pair_count=len(_plan_pair_file(scope, plan, group.pairs_file)), sample_size=len(sample))
    for gold_set in gold_sets:
        _plan_gold_set(scope, plan, gold_set, redactor)
    erased_ids = [record_id for _, record_id in scope.keys]
    # The sources of a pair with an unknown record are a guess.
    is_unknown_erased = (pl.col("outcome") == imports.ImportCategory.UNKNOWN.value) & pl.any_horizontal(
        pl.col("key_a", "key_b").is_in(erased_ids)
    )
    for label_import in label_imports:
        pairs_name, upload_name = f"{label_import.directory}/pairs.parquet", f"{label_import.directory}/upload"
        pairs = frames.remove_by_id(scope, imports.scan_import_pairs(label_import)).filter(~is_unknown_erased).collect()
        plan.replace_frame(pairs_name, pairs)
        with plan.replace_file(upload_name) as target:
            imports.write_label_file(pairs, target)
        plan.delete_other_files(label_import.directory, {pairs_name, upload_name})
        plan.update_row(label_import, counts=imports.count_categories(pairs))


def _plan_pair_file(scope: ErasureScope, plan: ErasurePlan, name: str) -> pl.DataFrame:
    pairs = frames.remove_by_id(scope, storage.scan_frame(name)).collect()
    plan.replace_frame(name, pairs)
    return pairs


def _plan_gold_set(scope: ErasureScope, plan: ErasurePlan, gold_set: GoldSet, redactor: Redactor) -> None:
    """Its workbooks are deleted, and written on request like those of a small gold set."""
    labels_name, answers_name = (f"{gold_set.directory}/{table}.parquet" for table in ("labels", "answers"))
    labels = _plan_pair_file(scope, plan, labels_name)
    answers = frames.remove_by_id(scope, storage.scan_frame(answers_name)).collect()
    notes = {note: redactor.redact_text(note) for note in answers["note"].drop_nulls().unique()}
    plan.replace_frame(answers_name, answers.with_columns(pl.col("note").replace(notes)))
    plan.delete_other_files(gold_set.directory, {labels_name, answers_name})
    if len(labels) < gold_set.label_count:
        method = gold_set.method.removesuffix(GOLD_SET_NOTICE) + GOLD_SET_NOTICE
        plan.update_row(gold_set, label_count=len(labels), match_count=int(labels["match"].sum()), method=method)
