"""Making the calls: scheduling, retries, budgets and the call log."""
