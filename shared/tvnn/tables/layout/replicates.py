"""Times that carry the number or letter of a replicate: CT2.1, CT2.2; ZT0_rep1; 4h_A."""

import re

REPLICATE = re.compile(
    r"(\D{0,20}\d{1,9}(?:\.\d{1,9})?? ?[a-z]{0,8}?)"
    r"(?:[._ -](?:rep|replicate|r)?[._ ]?(\d)|[._ -]?([a-f]))",
    re.IGNORECASE,
)


def split_replicate(label: str) -> tuple[str, int]:
    """The time, and the replicate counted from 1; or the whole label and 0."""
    match = REPLICATE.fullmatch(label)
    if match is None:
        return label, 0
    return match[1], int(match[2]) if match[2] else ord(match[3].lower()) - ord("a") + 1


def without_replicates(labels: list[str]) -> list[str] | None:
    """Each label's time, if the suffixes count 1, 2, 3 at time after time, as no fraction does."""
    split = [split_replicate(label) for label in labels]
    found: dict[str, set[int]] = {}
    for time, replicate in split:
        found.setdefault(time, set()).add(replicate)
    counted = sum(len(each) > 1 and max(each) <= min(len(each), 6) for each in found.values())
    if len(found) < 3 or counted < 0.75 * len(found):
        return None
    return [time for time, _ in split]
