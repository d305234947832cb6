"""What follows from the stored facts by rules and classes. It is worked out for each question."""
