"""The checks of lesson 11."""
