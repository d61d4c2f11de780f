"""The checks of lesson 24."""
