"""A call log, or results made elsewhere, turned into the one object that reports show."""
