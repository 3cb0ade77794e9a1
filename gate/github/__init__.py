"""The GitHub Action: from an event to one comment, a commit status and an exit status."""
