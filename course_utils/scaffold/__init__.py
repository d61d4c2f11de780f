"""What some lessons need around the code that they teach."""
