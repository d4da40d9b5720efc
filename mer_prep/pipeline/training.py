"""The job of an experiment. The trainer is named to it, since this package does not import that one."""

from pathlib import Path
from pkgutil import resolve_name


def train(command: str, words: list[str], output: str) -> list[str]:
    resolve_name(command)([*words, f"--out={output}"])
    return Path(output, "summary.txt").read_text("utf-8").splitlines()
