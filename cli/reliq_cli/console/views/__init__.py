"""What each page shows, read from the store. The templates decide how it looks."""
