"""The call log: its records, its file, and an index of it in memory."""
