"""Works deliveries off."""
