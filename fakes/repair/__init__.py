"""The smallest edits to test code that remove drift. Each is proposed, then kept only if a new check agrees."""
