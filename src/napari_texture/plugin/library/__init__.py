"""The Library widget and its four pages."""
