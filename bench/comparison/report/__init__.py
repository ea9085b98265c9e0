"""Renders benchmark results as tables and a chart."""
