"""The Measure widget, its tables and its plots."""
