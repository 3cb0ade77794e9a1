"""The GitHub Action. `activity.choose` says what it does for each event, and `action.main` does it."""
