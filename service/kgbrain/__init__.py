"""Knowledge completion for a robot's brain."""
