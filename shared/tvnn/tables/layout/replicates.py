"""Replicates and groups in names: CT2.1, CT2.2; ZT0_rep1; 4h_A; HFD_ZT4_2; WT, WT, WT."""

import re
from collections import Counter
from collections.abc import Sequence

REPLICATE = re.compile(
    r"(\D{0,20}\d{1,9}(?:\.\d{1,9})?? ?[a-z]{0,8}?)"
    r"(?:[._ -](?:rep|replicate|r)?[._ ]?(\d)|[._ -]?([a-f]))",
    re.IGNORECASE,
)
SEPARATORS = " _.-:/"
TIME_IN_NAME = re.compile(
    r"(?:(?:zt|(?<![a-z\d])(?:ct|t|tp|day))[ _]?\d+(?:\.\d+)?h?(?!\d)"
    r"|(?<![a-z\d])\d+(?:\.\d+)? ?(?:h|hrs?|hours?|min|d|days?|[hd]pi)(?![a-z\d]))",
    re.IGNORECASE,
)
REPLICATE_AT_END = re.compile(r"(?:^|[ _.-])(?:(?:rep|replicate|r|m|s)?[ _]?\d+|[a-f])$", re.I)
NAMED_REPLICATE = re.compile(r"[ _.-](?:rep|replicate|r)_?\d+[ _.-]$", re.IGNORECASE)
REPLICATE_COLUMN = re.compile(r"(?:(?:bio|tech)[a-z]*[ _.]?)?rep(?:licate)?s?(?:[ _.].*)?", re.I)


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


def split_sample(label: str) -> tuple[str, str] | None:
    """The group and the time in HFD_ZT4_2, ZT4.HFD.rep2 or KO 12h. None unless it has one time."""
    if len(found := list(TIME_IN_NAME.finditer(label))) != 1:
        return None
    match = found[0]
    before, after = label[: match.start()], REPLICATE_AT_END.sub("", label[match.end() :])
    if not after.strip(SEPARATORS):
        before = NAMED_REPLICATE.sub("", before)
    parts = (part.strip(SEPARATORS) for part in (before, after))
    return "_".join(filter(None, parts)), match[0]


def number_repeats(names: Sequence[str]) -> list[str]:
    """WT, WT, KO as WT 1, WT 2, KO."""
    repeated, seen, numbered = set(repeated_names(names)), Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} {seen[name]}" if name in repeated else name)
    return numbered


def repeated_names(names: Sequence[str]) -> list[str]:
    """A mark such as * is no name."""
    return [name for name, times in Counter(names).items() if times > 1 and re.search(r"\w", name)]
