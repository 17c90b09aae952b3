"""The limits within which a scheduled run publishes itself."""

from annotations.models import Schedule
from annotations.services.publishing.previews import Preview, SourceComparison


def find_exceeded_limits(schedule: Schedule, preview: Preview) -> list[str]:
    """Describe each limit that the run exceeds. A project's first result replaces nothing, so it has no limits."""
    if not preview.current_entity_count:
        return []
    reasons = [reason for source in preview.sources for reason in _check_source(schedule, source)]
    if 100 * preview.regrouped_count > schedule.max_regrouped_percent * preview.current_entity_count:
        reasons.append(
            f"{preview.regrouped_fraction:.1%} of the entities would be merged, split or removed, "
            f"and the limit is {schedule.max_regrouped_percent}%."
        )
    return reasons


def _check_source(schedule: Schedule, source: SourceComparison) -> list[str]:
    growth, reasons = source.record_count - source.current_record_count, []
    max_percent = schedule.max_growth_percent if growth > 0 else schedule.max_shrink_percent
    if 100 * abs(growth) > max_percent * source.current_record_count:
        reasons.append(
            f"“{source.name}” has {source.record_count:,} records in place of {source.current_record_count:,}, "
            f"and may {'grow' if growth > 0 else 'shrink'} by at most {max_percent}%."
        )
    if source.missing_columns:
        reasons.append(f"“{source.name}” has lost columns: {', '.join(source.missing_columns)}.")
    return reasons
