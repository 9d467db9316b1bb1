"""Bundled data sets. README.md here gives each one's source, credit and terms."""
