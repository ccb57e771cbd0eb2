"""Tables and pages of Pap cells."""
