"""Two revisions, turned into the variants to run and the cases to run them on."""
