"""Reports: one HTML file for a bundle or an experiment, which needs nothing else to be read."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
