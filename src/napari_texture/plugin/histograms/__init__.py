"""The Histograms widget and its plots."""
