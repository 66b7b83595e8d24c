"""The Project widget."""
