"""The names of a clip's views. A training view's name lists how it differs, as in `factor=5,keep=0.8`."""

MAIN = "main"


def view_name(*parts: str) -> str:
    return ",".join(part for part in parts if part != MAIN) or MAIN
