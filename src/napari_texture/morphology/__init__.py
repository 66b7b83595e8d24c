"""The tree of shapes and the sieve, their attributes and their filters."""
