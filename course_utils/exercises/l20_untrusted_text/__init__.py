"""The checks of lesson 20."""
