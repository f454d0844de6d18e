"""A home folder saved by each release opens whole."""

import asyncio
import shutil
from pathlib import Path

import pytest
from saved_home import QUESTION, refunded, refunding

from citehop import Agent, Caller, Index, Query, replay
from citehop.agent.agent import runner_of
from citehop.engines.embedded import database
from citehop.store import tables

SAVED = sorted((Path(__file__).parent / "data/formats").iterdir())


@pytest.fixture(params=SAVED, ids=lambda folder: folder.name)
def home(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "home")


def test_todays_formats_are_saved():
    assert f"index-{database.FORMAT}-runs-{tables.FORMAT}" in [folder.name for folder in SAVED]


def test_the_index_is_whole(home):
    index = Index(home)
    assert Agent([index]).ask(QUESTION).citations[0].quote == "A password has at least ten letters."
    public, all_ = (asyncio.run(index.search(Query(text="tent"), Caller(groups=g))) for g in ([], ["sales"]))
    assert ([hit.doc_id for hit in public], all_[0].fields) == (["rules.md"], {"price": 90})
    assert all_[0].scores.keys() >= {"keyword", "vector"}


def test_runs_feedback_and_evaluations_are_whole(home):
    store = runner_of(Agent([Index(home)])).store
    assert [store.result(run.run_id).run_id for run in store.recent()] == [run.run_id for run in store.recent()]
    (run,) = store.recent(conversation="c1")
    assert (store.count(), run.user, store.feedback.of(run.run_id)[0].note) == (5, "u1", "Exactly.")
    assert "status" not in replay(store.events(run.run_id)).changes
    assert [handoff.question for handoff in store.handoffs.undelivered()] == ["Who is the chief executive?"]
    assert len(store.evaluations.all()) == 1


def test_a_saved_write_is_not_repeated_and_a_paused_run_goes_on(home):
    refunded.clear()
    agent = refunding(home, "A-1")
    (paused,) = agent.runs.recent(status="needs_approval")
    assert agent.approve(agent.ask("Refund A-1.")).writes[0].outcome == "already_done"
    assert (refunding(home, "A-2").approve(paused.run_id).writes[0].outcome, refunded) == ("done", ["A-2"])
