"""A verdict as Markdown, HTML, JUnit and terminal text. Each is a pure function of the verdict."""
