"""The checks of lesson 18."""
