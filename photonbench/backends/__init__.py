"""The engines that fly photons."""
