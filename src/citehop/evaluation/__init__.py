"""Learning from runs: scoring, comparison, calibration, diagnosis and replay."""
