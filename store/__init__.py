"""People, their face crops and the event log, in SQLite."""
