"""Reads the shell scripts and Makefiles that jobs run, without running them."""
