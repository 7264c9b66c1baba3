"""Small pieces of the sentences in notices and errors."""


def count(number: int, noun: str) -> str:
    """'1 row', '1,363 rows'."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
