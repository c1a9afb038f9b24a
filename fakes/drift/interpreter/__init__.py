"""An abstract interpreter of Python: it follows known objects through source, and runs nothing."""
