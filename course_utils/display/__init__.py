"""Diagrams, plots and widgets."""
