"""Reading files: git trees, text, YAML and JSON, tables and templates."""
