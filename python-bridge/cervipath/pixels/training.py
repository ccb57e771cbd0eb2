from cervipath.forest.training import add_training_notes

__all__ = ["add_training_notes"]
