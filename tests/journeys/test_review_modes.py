"""Each mode with two simulated annotators and an adjudicator."""

from collections import Counter

import pytest
from playwright.sync_api import expect

from linkage.models import Role
from tests.annotations.helpers import configure_review, get_labels, make_task_queue
from tests.annotations.planning.helpers import make_pattern_project
from tests.support.browser import assert_accessible, sign_in, wait_until_answerable
from tests.support.factories import PASSWORD, add_member, get_admin

pytestmark = pytest.mark.sqlite


@pytest.fixture
def open_page(live_server, new_page):
    def open_as(user, project, path="review"):
        page = new_page(live_server.url, viewport={"width": 768, "height": 1024})
        sign_in(page, user.username, PASSWORD)
        page.goto(f"/projects/{project.pk}/{path}/")
        return page

    return open_as


def press_keys(page, keys, expected_text):
    wait_until_answerable(page)
    page.keyboard.type(keys)
    expect(page.get_by_text(expected_text).first).to_be_visible()


def rule_on_first_dispute(open_page, project, key):
    page = open_page(add_member(project, Role.ADJUDICATOR), project, "adjudicate")
    page.get_by_role("link", name="Start ruling").click()
    press_keys(page, key, "Nothing needs a ruling")
    return page


def test_pick_one_with_search(open_page):
    project, users = make_task_queue(("r1", "r0"), ("r2", "r0"), cardinality="one-to-many")
    ann = open_page(users[0], project)
    press_keys(ann, "0", "Saved: 2 × Not a match")
    press_keys(ann, "z", "Undone")
    press_keys(ann, "fname7\n", "Found 1")
    assert_accessible(ann)
    press_keys(ann, "3", "Saved: 1 × Match, 2 × Not a match")
    press_keys(open_page(users[1], project), "1", "All done")
    rule_on_first_dispute(open_page, project, "m")
    assert get_labels(project) == {
        ("r1", "r0"): (True, "adjudication"),
        ("r2", "r0"): (False, "votes"),
        ("r7", "r0"): (False, "implied"),
    }


def test_group_is_confirmed_and_split(open_page):
    project, users = make_task_queue(("r0", "r1"), ("r1", "r2"))
    ann, bob = (open_page(user, project) for user in users)
    expect(ann.get_by_role("button", name="All the same")).to_be_visible()
    press_keys(ann, "m", "Saved: 3 × Match")
    press_keys(bob, "3", "Save this split")
    assert_accessible(bob)
    press_keys(bob, "m", "Saved: 1 × Match, 2 × Not a match")
    rule_on_first_dispute(open_page, project, "n")
    assert get_labels(project) == {
        ("r0", "r1"): (True, "votes"),
        ("r1", "r2"): (False, "adjudication"),
        ("r0", "r2"): (False, "implied"),
    }


def test_implied_pair_is_not_asked_until_its_cause_is_overruled(open_page):
    project, users = make_task_queue(("r0", "r1"), ("r1", "r2"), ("r0", "r2"), combine_pairs=False)
    ann, bob = (open_page(user, project) for user in users)
    for page in ann, bob:
        press_keys(page, "m", "1 done")
        press_keys(page, "m", "2 done")
    expect(bob.get_by_text("All done")).to_be_visible()
    implied_pair = project.queued_pairs.get(key_a="r0", key_b="r2")
    adjudicator = open_page(add_member(project, Role.ADJUDICATOR), project, f"adjudicate/{implied_pair.pk}")
    expect(adjudicator.get_by_text("Other labels imply")).to_be_visible()
    adjudicator.get_by_role("link", name="r1 = r2").click()
    press_keys(adjudicator, "u", "Nothing needs a ruling")
    bob.reload()
    expect(bob.get_by_role("region", name="The pair")).to_contain_text("#r2")


def test_list_is_answered_by_ticking_the_exceptions(open_page):
    project, users = make_task_queue(("r0", "r1"), ("r2", "r3"), ("r4", "r5"), list_pairs=True)
    ann, bob = (open_page(user, project) for user in users)
    expect(ann.get_by_role("button", name="All match")).to_be_visible()
    press_keys(ann, "3", "Ticked differ")
    assert_accessible(ann)
    press_keys(ann, "n", "Saved: 2 × Match, 1 × Not a match")
    bob.get_by_role("checkbox", name="Pair 1").check()
    press_keys(bob, "m", "Saved: 1 × Match, 2 × Not a match")
    rule_on_first_dispute(open_page, project, "m")
    assert get_labels(project) == {
        ("r0", "r1"): (True, "votes"),
        ("r2", "r3"): (True, "adjudication"),
        ("r4", "r5"): (False, "votes"),
    }


def test_pattern_is_sampled_reviewed_and_accepted(open_page):
    project = make_pattern_project()
    users = [add_member(project), add_member(project)]
    configure_review(project, list_pairs=True)
    admin = open_page(get_admin(project), project, "patterns")
    admin.goto(f"{admin.url}?field=city")
    admin.get_by_role("link", name="Same city").click()
    admin.get_by_label("Pairs in the sample").fill("27")
    admin.get_by_role("button", name="Send a random sample to review").click()
    expect(admin.get_by_text("Sample in the queue")).to_be_visible()
    for user, first_keys in zip(users, ("m", "1n"), strict=True):
        page = open_page(user, project)
        for index, keys in enumerate([first_keys, "m", "m"], 1):
            press_keys(page, keys, f"{9 * index} done")
    rule_on_first_dispute(open_page, project, "m")
    admin.reload()
    admin.get_by_role("button", name="Accept the rest as matches").click()
    expect(admin.get_by_text("3 pairs accepted in bulk")).to_be_visible()
    origins = Counter(origin for _, origin in get_labels(project).values())
    assert origins == {
        "votes": 26,
        "adjudication": 1,
        "pattern": 3,
    }
