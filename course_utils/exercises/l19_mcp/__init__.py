"""The checks of lesson 19."""
