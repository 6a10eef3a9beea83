"""What a project keeps in data/, because it cannot be made again."""
