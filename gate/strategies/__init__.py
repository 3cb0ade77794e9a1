"""What each command asks, and when it stops asking. No strategy does any I/O: `engine.drive` runs them."""
