"""A GitHub Models `.prompt.yml` file, with the meanings of `gh models eval`."""
