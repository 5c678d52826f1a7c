"""GDML text to a scene."""
