"""The call log: its records, its file, and an index of it in memory. Also the store, which outlives a run."""
