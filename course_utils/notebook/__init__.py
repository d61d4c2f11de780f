"""The one typed reader of notebooks, their cells, their metadata and their saved results."""
