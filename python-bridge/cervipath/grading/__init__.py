"""From a label map to a grade, on arrays alone."""
