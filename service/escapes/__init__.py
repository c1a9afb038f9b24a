"""Triage failures, find the commit behind an escape and write its postmortem."""
