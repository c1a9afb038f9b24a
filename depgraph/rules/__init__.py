"""One module for each way in which code can reach something."""
