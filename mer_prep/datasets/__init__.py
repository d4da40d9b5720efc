"""Datasets: their clips, their sheets, a reader for each, and a synthetic one."""
