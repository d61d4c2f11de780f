"""The checks of lesson 15."""
