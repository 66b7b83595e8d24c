"""The Segment widget, and the segmentation that it shows."""
