"""The jobs of an experiment and of a table. They get the trainer's name, since this package never imports it."""

from pathlib import Path
from pkgutil import resolve_name


def train(command: str, words: list[str], output: str) -> list[str]:
    resolve_name(command)([*words, f"--out={output}"])
    return Path(output, "summary.txt").read_text("utf-8").splitlines()


def tabulate(command: str, words: list[str], output: str) -> None:
    resolve_name(command)([*words, f"--out={output}"])
