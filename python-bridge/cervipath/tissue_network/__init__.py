"""The segmentation network. `model` runs one; the other modules train one, and need torch."""
