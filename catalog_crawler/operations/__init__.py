"""What users can do. Every face calls these functions and holds no rules of its own."""
