"""Tables and pages of the patch model."""
