"""evalverdict.yml and the files that it names."""
