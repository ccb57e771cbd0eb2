"""Synthetic H&E biopsies with known truth."""
