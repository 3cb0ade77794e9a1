"""What outlives a run: kept verdicts, the replies to the team's code, and the history of `watch`."""
