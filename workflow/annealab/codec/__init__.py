"""Pictures of any size to compressed files and back."""
