"""Plans: reading, checking and filling in."""
