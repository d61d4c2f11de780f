"""The checks of lesson 21."""
