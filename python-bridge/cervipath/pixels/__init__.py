"""The documented name of `forest` before 0.3.0."""
