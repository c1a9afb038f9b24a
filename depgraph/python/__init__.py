"""What Python makes of source files: parsing, syntax, modules and packaging."""
