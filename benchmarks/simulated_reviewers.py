"""Simulated annotators and a simulated admin, who work through the product's review services.

Import this module only inside `create_installation`.
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from uuid import uuid4

from django.contrib.auth.models import User

from annotations.models import OPEN_STATUSES, Answer, Purpose
from annotations.services.planning import bulk_decisions, patterns, samples, stopping
from annotations.services.planning.pair_states import load_pair_states
from annotations.services.review import adjudication, leases, task_votes, votes
from annotations.services.review.context import ReviewContext, load_review_context
from annotations.services.review.pair_graph import Node
from annotations.services.review.synchronization import update_review_settings
from annotations.services.review.tasks import ALONE, ENTITY_NAMES, Task, TaskAnswer, load_task
from linkage.engine.comparing.agreement import Agreement
from linkage.engine.data.decisions import Decision
from linkage.engine.evaluation.confusion import Estimate
from linkage.models import Run


@dataclass
class Effort:
    action_count: int = 0
    """Every key press or click: answers, ticks, moves within a group, rulings, and the admin's pages and buttons."""
    screen_count: int = 0
    shown_record_count: int = 0

    def add_screen(self, shown_record_count: int = 0, extra_action_count: int = 0) -> None:
        self.action_count += 1 + extra_action_count
        self.screen_count += 1
        self.shown_record_count += shown_record_count


@dataclass
class SimulatedTeam:
    context: ReviewContext
    admin: User
    annotators: list[User]
    true_entities: dict[Node, int]
    """In the order of the record indices."""
    error_rate: float
    """The probability of misjudging one pair, one candidate of a pick, or one record of a group."""
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    effort: Effort = field(default_factory=Effort)
    estimates: list[tuple[Estimate, int]] = field(default_factory=list)
    """Each estimate of the remaining matches that the admin read, with the true count, which the admin never uses."""

    def review_queue(self) -> None:
        while self._take_turns():
            pass

    def enable_lists(self) -> None:
        """The admin opens the settings, ticks the box and saves."""
        update_review_settings(self.context.project, self.admin, {"list_pairs": True})
        self.context = load_review_context(self.context.project)
        self.effort.add_screen(extra_action_count=2)

    def decide_patterns(self) -> None:
        """Sample each pattern that the page marks as worth it, and decide it if the group's page recommends that."""
        run = bulk_decisions.require_current_run(self.context)
        while pattern := self._find_promising_pattern(run):
            group = samples.draw_pattern_sample(run, self.admin, pattern, samples.DEFAULT_SAMPLE_SIZE)
            self.effort.add_screen()
            while (summary := samples.summarize_groups([group])[0]).pending_count and self._take_turns():
                pass
            self.effort.add_screen(extra_action_count=summary.is_recommended)
            if summary.is_recommended:
                bulk_decisions.decide_pattern_group(group, self.admin, bool(summary.majority_label))

    def review_while_worthwhile(self) -> None:
        """Have as many pairs reviewed as the page When to stop says, and read it again, until it says to stop."""
        run = bulk_decisions.require_current_run(self.context)
        open_pairs = run.project.queued_pairs.filter(purpose=Purpose.REVIEW, status__in=OPEN_STATUSES)
        while open_count := open_pairs.count():
            estimate = stopping.estimate_remaining_errors(self.context, run, seconds_per_vote=1)
            self.effort.add_screen()
            self.estimates.append((estimate.possible_errors, self._count_true_possible_matches(run)))
            if not estimate.worthwhile_pair_count:
                return
            while open_pairs.count() > open_count - estimate.worthwhile_pair_count:
                if not self._take_turns():
                    return

    def _find_promising_pattern(self, run: Run) -> patterns.Pattern | None:
        self.effort.add_screen()
        open_pairs = patterns.load_open_pairs(run)
        if open_pairs.pairs.is_empty():
            return None
        field_names = open_pairs.default_field_names
        first_row = open_pairs.count_by_pattern(field_names).row(0, named=True)
        agreements = map(Agreement, first_row["agreements"])
        return dict(zip(field_names, agreements, strict=True)) if first_row["is_promising"] else None

    def _count_true_possible_matches(self, run: Run) -> int:
        pairs, entities = load_pair_states(run).filter(decision=Decision.POSSIBLE.value), [*self.true_entities.values()]
        return sum(entities[left] == entities[right] for left, right in pairs.select("left", "right").rows())

    def _take_turns(self) -> bool:
        """Each annotator answers once, and the admin rules on the disputes. Return whether anyone had work."""
        has_answered = [self._answer_next(annotator) for annotator in self.annotators]
        while len(self.annotators) > 1 and (pair := adjudication.get_disputed_pairs(self.context.project).first()):
            state = adjudication.get_ruling_state(self.context, pair)
            is_match = self._judge_records(self.admin, *self.context.graph.get_nodes(pair))
            adjudication.adjudicate_pair(self.context, self.admin, pair, is_match, "", uuid4(), state)
            self.effort.add_screen(2)
        return any(has_answered)

    def _answer_next(self, user: User) -> bool:
        if (leased_pair := leases.lease_next_pair(self.context, user)) is None:
            return False
        lease = leased_pair[0]
        if len(lease.pairs) == 1:
            is_match = self._judge_records(user, *self.context.graph.get_nodes(lease.pair))
            votes.cast_vote(self.context, user, lease.token, Answer.MATCH if is_match else Answer.NON_MATCH)
            self.effort.add_screen(2)
            return True
        task = load_task(self.context, lease)
        if task.is_list:
            answer = self._tick_exceptions(user, task)
        else:
            answer = self._pick_candidate(user, task) if task.is_pick else self._split_group(task)
        task_votes.answer_task(self.context, user, lease.token, answer)
        key_count = len(answer.ticked_pair_ids) + sum(map(ENTITY_NAMES.index, answer.entities))
        self.effort.add_screen(len(task.records), key_count)
        return True

    def _judge_records(self, user: User, left: Node, right: Node) -> bool:
        """A user misjudges the same pairs under every strategy, which takes some chance out of their comparison."""
        is_wrong = random.Random(f"{user.username} {sorted([left, right])}").random() < self.error_rate
        return (self.true_entities[left] == self.true_entities[right]) != is_wrong

    def _tick_exceptions(self, user: User, task: Task) -> TaskAnswer:
        """Judge each pair, and tick those with the rarer answer."""
        pair_ids: dict[str, list[int]] = {Answer.MATCH: [], Answer.NON_MATCH: []}
        for pair_id, pair in zip(task.listed_pair_ids, task.leased_pairs, strict=True):
            pair_ids[Answer.MATCH if self._judge_records(user, *pair) else Answer.NON_MATCH].append(pair_id)
        rarer, commoner = sorted(pair_ids, key=lambda answer: len(pair_ids[answer]))
        return TaskAnswer(rarer, ticked_pair_ids=tuple(pair_ids[rarer])) if pair_ids[rarer] else TaskAnswer(commoner)

    def _pick_candidate(self, user: User, task: Task) -> TaskAnswer:
        """Judge each candidate as its pair would be judged, and pick at random among those that seem to match."""
        shared, *candidates = task.records
        rows = [task.records[node].row for node in candidates if self._judge_records(user, shared, node)]
        return TaskAnswer(Answer.MATCH, self.rng.choice(rows)) if rows else TaskAnswer(Answer.NON_MATCH)

    def _split_group(self, task: Task) -> TaskAnswer:
        """A misjudged record is put alone or in another entity on screen. The first record is only the reference."""
        entities = [self.true_entities[node] for node in task.records]
        for index in range(1, len(entities)):
            if self.rng.random() < self.error_rate:
                alone = [-index] if entities.count(entities[index]) > 1 else []
                entities[index] = self.rng.choice(sorted(set(entities) - {entities[index]}) + alone)
        shared_entities = [entity for entity, size in Counter(entities).most_common() if size > 1]
        if not shared_entities:
            return TaskAnswer(Answer.NON_MATCH)
        letters = [name for name in ENTITY_NAMES if name != ALONE]
        names = dict(zip(shared_entities, letters, strict=False))
        return TaskAnswer(Answer.MATCH, entities=tuple(names.get(entity, ALONE) for entity in entities))
