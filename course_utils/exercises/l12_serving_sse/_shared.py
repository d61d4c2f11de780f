"""What this lesson's checks share."""

SORRY = "Sorry, something went wrong. Please try again."
