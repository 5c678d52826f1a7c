"""The C++ kernel and its two launchers, cpu and gpu."""
