"""The small pieces of statistics that several science modules share."""
