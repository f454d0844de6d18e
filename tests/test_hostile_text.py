"""Text built to make a pattern backtrack. A regression here hangs, and the subprocess's generous timeout catches it."""

import subprocess
import sys

PROGRAM = r"""
from citehop.core.records import Document
from citehop.ingest.chunking import split
from citehop.judge.statements import statements_of
from citehop.language.chains import find_link
from citehop.language.expectations import lacks_expected
from citehop.language.inquiry import decompose
from citehop.language.markup import readable
from citehop.language.names import names
from citehop.language.quantities import quantities
from citehop.language.questions import answer_in_place, as_statement
from citehop.ranking.register import register_features

for unit in ["[", "[a](", " ", "\n", ".", "*", "1,", "a-", "A ", "a or ", "the a ", "is a, and ", "\n  b", "| ", "<a "]:
    page, question = "- a" + unit * (30_000 // len(unit)), "Which " + unit * (3900 // len(unit)) + " A?"
    for passage in split(Document(doc_id="d", text=page)):
        for parse in (readable, names, quantities, lambda text: register_features(text, text)):
            parse(passage.text)
        statements_of(passage), lacks_expected('How long?', passage.text), lacks_expected('When?', passage.text)
    for text in (question, question[:390], "Is" + question[5:390]):
        decompose(text), as_statement(text), find_link(text, "A", "A"), answer_in_place(text, "x")
        lacks_expected(text, "x")
"""


def test_no_pattern_backtracks_for_ever():
    assert subprocess.run([sys.executable, "-c", PROGRAM], timeout=240).returncode == 0
