import asyncio
import json

import pytest

from citehop import Caller, Filter, Index, Query, Settings
from citehop.core.decoding import DEEPEST_JSON, parse_json
from citehop.ingest import limits

KEYWORDS = Settings.parse({"index": {"vectors": False}})


def test_json_may_be_as_deep_as_the_limit_and_no_deeper():
    assert parse_json("[" * DEEPEST_JSON + "1" + "]" * DEEPEST_JSON)
    with pytest.raises(ValueError, match="nested"):
        parse_json("[" * (DEEPEST_JSON + 1) + "]" * (DEEPEST_JSON + 1))


def test_a_number_too_large_to_hold_does_not_break_the_filters_of_other_records(write):
    index = Index("home", settings=KEYWORDS)
    index.sync(write({"a.jsonl": '{"_id":"a","text":"Tent.","price":1e999}\n{"_id":"b","text":"Tent.","price":3}'}))
    cheap = Query(text="tent", filters=[Filter(field="price", op="lt", value=5)])
    assert [hit.doc_id for hit in asyncio.run(index.search(cheap, Caller()))] == ["b"]


@pytest.mark.parametrize(
    ("excess", "cause"),
    [
        ({"title": "x" * (limits.LONGEST_TITLE + 1)}, "title"),
        ({f"k{n}": 1 for n in range(limits.MOST_FIELDS + 1)}, "fields"),
        ({"text": "a" + "\n" * (limits.MOST_LINES + 1)}, "lines"),
    ],
)
def test_a_record_that_would_cost_far_more_than_its_size_is_refused(write, excess, cause):
    docs = write({"a.jsonl": json.dumps({"_id": "a", "text": "Tent."} | excess)})
    assert cause in Index("home", settings=KEYWORDS).sync(docs).failed["a.jsonl"]
