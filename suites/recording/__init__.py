"""Records what each test file really uses, and narrows selection with it while that is sound."""
