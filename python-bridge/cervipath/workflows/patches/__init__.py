"""The patch model's jobs. Those that train import torch; extraction and prediction do not."""
