"""The order of affected tests."""
