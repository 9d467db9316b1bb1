"""Reading and writing: text, tables, model files and the bundled data."""
