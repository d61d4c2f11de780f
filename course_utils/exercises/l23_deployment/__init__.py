"""The checks of lesson 23."""
