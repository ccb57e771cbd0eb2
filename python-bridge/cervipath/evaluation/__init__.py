"""Metrics and grouped splits."""
