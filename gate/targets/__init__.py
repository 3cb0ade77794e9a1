"""What answers a case: a model behind an OpenAI-compatible API, or the team's own code."""
