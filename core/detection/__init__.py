"""Sequential tests and anomaly detectors."""
