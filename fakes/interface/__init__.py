"""What instances of a class offer, read from source."""
