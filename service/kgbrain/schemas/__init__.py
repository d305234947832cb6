"""What requests and replies hold. `replies` loads nothing but the standard library."""
