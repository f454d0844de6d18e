"""Making the folder that holds the index and the runs."""

import os
from contextlib import suppress
from pathlib import Path

DEFAULT_NAME = ".citehop"


def is_read_only(home: Path) -> bool:
    return home.is_dir() and not os.access(home, os.W_OK)


def make_in_home(folder: Path) -> None:
    """The default home lands in the user's project, and holds documents' text and questions, so git is kept out of it.

    A home of another name may be a folder that the user also keeps files in.
    """
    for private in folder.parent, folder:  # they hold the text of files that others may not be allowed to read
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.parent.name == DEFAULT_NAME:
        with suppress(OSError), (folder.parent / ".gitignore").open("x") as file:
            file.write("*\n")
