"""What a call tells a CI service, and its JUnit file."""
