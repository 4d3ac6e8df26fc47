"""Running any study, and keeping its result."""
