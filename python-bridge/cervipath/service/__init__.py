"""The bridge: the engine over loopback HTTP, working on pixels that its client supplies."""
