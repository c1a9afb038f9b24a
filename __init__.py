"""Decide which test suites a change must run. The public API is `suitegate.api`."""
