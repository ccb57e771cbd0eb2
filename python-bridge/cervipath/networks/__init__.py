"""What every network shares: device, checkpoints, run folder, augmentation, and ONNX out and in."""
