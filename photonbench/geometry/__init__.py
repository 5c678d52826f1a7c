"""Solids lowered to surfaces and logic; bounds, trees of boxes, placements."""
