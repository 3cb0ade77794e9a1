"""What other tools made: JUnit XML, Inspect's logs, promptfoo's output and tables of scores."""
