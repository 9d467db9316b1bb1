"""The home screen, the one lab screen, and their dialogs."""
