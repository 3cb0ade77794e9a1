"""What outlives a run: kept verdicts, and the history of `watch`."""
