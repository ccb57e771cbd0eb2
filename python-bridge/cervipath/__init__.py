"""Cervipath."""
