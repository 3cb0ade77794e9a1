"""Files at a git revision, turned into validated suites."""
