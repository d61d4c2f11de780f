"""What this lesson's checks share."""
