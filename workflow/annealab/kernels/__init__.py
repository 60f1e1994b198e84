"""Compiled building blocks. Trainers depend on them, never the reverse."""
