"""What is kept on disk: whole files, tables, and records of every released format."""
