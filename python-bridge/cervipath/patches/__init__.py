"""The HPV patch model: extraction, stain normalisation, training and prediction."""
