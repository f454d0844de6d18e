"""What the catalogue does not hold: who each film is for. The ratings are this example's own, not a board's."""

import json
from pathlib import Path

RATINGS = [json.loads(line) for line in Path(__file__).with_name("ratings.jsonl").read_text("utf-8").splitlines()]


def get_age_rating(title: str) -> dict[str, str | int]:
    """Look up a film's age rating: the audience that it suits, and the youngest age."""
    for row in RATINGS:
        if row["title"].casefold() == title.casefold():
            return {key: row[key] for key in ("title", "audience", "minimum_age")}
    raise ValueError(f"no rating is held for '{title}'")
