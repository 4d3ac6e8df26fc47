"""Search: the observer is not told where the signal is."""
