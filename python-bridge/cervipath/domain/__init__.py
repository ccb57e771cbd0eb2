"""Tissue classes, grades, findings and units."""
