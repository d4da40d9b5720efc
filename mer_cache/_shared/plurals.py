"""Numbers with their nouns, for messages."""

AFFECTS_RESULTS = False


def counted(number: int, noun: str) -> str:
    """Such as "1 clip", "2 clips" or "3 classes"."""
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
