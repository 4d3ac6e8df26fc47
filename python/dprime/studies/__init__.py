"""Each kind of study: its independent seeded pieces, its tables and its figures."""
