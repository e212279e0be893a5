"""One renderer for each output format, all working from the same report."""
