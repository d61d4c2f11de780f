"""The checks of lesson 22."""
