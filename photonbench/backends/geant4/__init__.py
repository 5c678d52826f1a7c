"""Stock Geant4, through a small driver."""
