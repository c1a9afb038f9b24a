"""What the interpreter knows of code that it cannot read: builtins, the standard library, mocks and test runners."""
