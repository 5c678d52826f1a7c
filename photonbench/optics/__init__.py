"""What Geant4 derives from optical properties, and what it would misuse."""
