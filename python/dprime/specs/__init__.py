"""Specs: one small model for each thing that a user describes."""
