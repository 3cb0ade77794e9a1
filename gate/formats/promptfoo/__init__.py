"""promptfoo's configs and results, with its own meanings. What can't be honoured is refused by name."""
