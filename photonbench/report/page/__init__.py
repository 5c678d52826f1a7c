"""The HTML page of a folder."""
