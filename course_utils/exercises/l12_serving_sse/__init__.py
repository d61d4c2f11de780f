"""The checks of lesson 12."""
