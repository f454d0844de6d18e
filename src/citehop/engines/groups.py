"""Group names, as an operator gives them to `sync` and `status`."""

from collections.abc import Sequence

from citehop.core.errors import InputError


def group_names(given: Sequence[str] | None) -> list[str] | None:
    """A string holds names with commas between. A blank one may be an unset variable, so it never means public."""
    if given is None:
        return None
    names = given.split(",") if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"Groups should be names, and none of them blank, which {given!r} are not. Public is [].")
    return [name.strip() for name in names]
