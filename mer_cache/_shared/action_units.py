"""Action units of the Facial Action Coding System (FACS), and how annotation sheets spell them."""

import re
import unicodedata

# The twelve that CD6ME scores (Varanka et al. 2023).
UNITS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17)

# A descriptor's prefix, a side, the number, and an intensity: AD39, L12, 7B, and a spreadsheet's 4.0.
CODE = re.compile(r"(?:ad|m)?[abltru]?(\d\d?)(?:\.0+)?[a-elr]{0,2}")
# These stand between codes, and do not start a remark.
FILLER = re.compile(r"[a-elr]|aus|ref|and|twice|double|left|right")
# These may touch a number, as in 14or23 and AU4AU7.
JOINER = re.compile(r"(?<![a-z]{2})(?:or|au)(?![a-z]{2}|s)")
# The minus belongs to the word, because -1 is a common mark for a missing value.
WORD = re.compile(r"(?:^-)?[^\W_]+(?:\.\d+)?|[()+,;]")


def parse_units(text: str | None) -> frozenset[int] | None:
    """Every unit that a cell codes, or None if it codes nothing. AU0, the neutral face, gives the empty set.

    Sides and intensities are ignored. Both alternatives of `12 or 14` count, and so does `ref(7)`. Any other word
    starts a remark, whose numbers are not units. It ends with its brackets, or else at a plus, comma or semicolon.
    """
    units, depth, remark_depth = set(), 0, None
    for word in WORD.findall(JOINER.sub(" ", unicodedata.normalize("NFKC", text or "").strip().lower())):
        if word in "()":
            depth = max(0, depth + (1 if word == "(" else -1))
            if remark_depth is not None and depth < remark_depth:
                remark_depth = None
        elif word in "+,;":
            if depth == 0:
                remark_depth = None
        elif remark_depth is None:
            if code := CODE.fullmatch(word):
                units.add(int(code[1]))
            elif not FILLER.fullmatch(word):
                remark_depth = depth
    return frozenset(units - {0}) if units else None
