"""What both tissue models share: their interface and notes, tiling, painted areas and familiarity."""
