"""One module for each lab: a settings dataclass in, frozen states and results out."""
