"""Step 3: each notebook runs in a confined kernel."""
