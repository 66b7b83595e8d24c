"""The Shapes widget and its four tabs."""
