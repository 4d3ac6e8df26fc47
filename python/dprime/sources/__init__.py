"""Turns specs, which are only data, into volumes, cases, targets, tasks and observers."""
