"""How a sync tells an index that a file's documents are to be kept, but shown to nobody."""

WITHHELD = "withheld:"
"""Starts the stamp of such a file. No source makes that stamp, so the file is read again when it can be."""
OUT_OF_REACH = "its folder or site could not be read"
"""The error of a file that has none of its own. The cause is that of the folder or site."""
