"""QuPath's pixel classifier: its file, op graph, features, trees and training."""
