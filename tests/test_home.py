from citehop import Index, Settings
from citehop.store.sqlite import Sqlite


def test_git_is_kept_out_of_the_default_home_and_no_other(tmp_path, write):
    docs, settings = write({"a.md": "Pay day is the 25th."}), Settings.parse({"index": {"vectors": False}})
    for home in "indexed/.citehop", "project":
        Index(tmp_path / home, settings=settings).sync(docs)
    with Sqlite(tmp_path / "asked/.citehop").creating():
        pass
    found = {file.parent.parent.name: file.read_text() for file in tmp_path.rglob(".gitignore")}
    assert found == {"indexed": "*\n", "asked": "*\n"}
