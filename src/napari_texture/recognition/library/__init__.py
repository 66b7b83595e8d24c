"""The library: its examples, its file, and matching images against it."""
