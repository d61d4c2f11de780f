"""Step 1: an LMS download becomes folders in submitted/."""
