"""Experiments with people: their designs, the trial database, and the page."""
