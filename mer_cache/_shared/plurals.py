"""Numbers with their nouns, for messages."""

AFFECTS_RESULTS = False


def counted(number: int, noun: str) -> str:
    """For example "1 clip" or "1,200 clips". The noun must form its plural with an s."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
