"""Making the calls: scheduling, retries and spending."""
