"""What is in a scene, and what is wrong with it."""
