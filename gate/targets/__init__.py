"""What answers a case: a model in any of the protocols in `apis`, or the team's own code."""
