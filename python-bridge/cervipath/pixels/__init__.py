"""QuPath pixel classifiers: their files, op graphs, forests and training."""
