"""The parts of the molecules task's evidence."""
