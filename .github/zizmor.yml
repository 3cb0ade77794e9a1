rules:
  unpinned-uses:
    config:
      policies:
        # The examples can't name a commit of the repository that holds them.
        OWNER/evalverdict/*: ref-pin
        "*": hash-pin
