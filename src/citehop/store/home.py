"""Making the folder that holds the index and the runs."""

from contextlib import suppress
from pathlib import Path

DEFAULT_NAME = ".citehop"


def make_in_home(folder: Path) -> None:
    """The default home lands in the user's project, and holds documents' text and questions, so git is kept out of it.

    A home of another name may be a folder that the user also keeps files in.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if folder.parent.name == DEFAULT_NAME:
        with suppress(OSError), (folder.parent / ".gitignore").open("x") as file:
            file.write("*\n")
