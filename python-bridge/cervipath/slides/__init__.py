"""Images, where their tissue lies, and their annotations."""
