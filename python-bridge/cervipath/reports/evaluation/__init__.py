"""The evaluation against diagnoses."""
