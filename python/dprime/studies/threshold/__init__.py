"""Thresholds from a table of forced-choice trials."""
