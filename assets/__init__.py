"""Stylesheets and lessons."""
