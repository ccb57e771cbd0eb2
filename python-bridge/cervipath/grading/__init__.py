"""From class probabilities or a label map to a grade, on arrays alone."""
