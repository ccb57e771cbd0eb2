"""Plumbing that every layer uses: errors, files, threads, progress and packaged data."""
