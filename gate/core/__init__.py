"""The terms that every other package shares: suites, cases, answers, checks and errors."""
