"""What past CI runs did, and what that says about each test."""
