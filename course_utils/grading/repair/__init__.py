"""Step 2: a student's files become one whole notebook per lesson."""
