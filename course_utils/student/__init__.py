"""What a student uses: checks and hints, the work folder, progress, doctor and export."""
