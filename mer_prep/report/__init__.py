"""Reports: self-contained HTML pages for bundles, experiments and spotted recordings."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
