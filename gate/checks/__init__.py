"""An answer, turned into a score and a reason."""
