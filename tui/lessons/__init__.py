"""The engine that plays the lessons in assets/lessons, or a teacher's own."""
