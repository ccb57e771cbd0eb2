"""Tables and pages of graded or measured slides and their cases."""
