"""Scenes by name or from study files, with edits to their optics."""
