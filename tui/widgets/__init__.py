"""Painters that turn figures into cells, and the Textual widgets that show them."""
