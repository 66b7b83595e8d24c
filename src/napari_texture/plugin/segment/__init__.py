"""The Segment widget, its strokes and its result layers."""
