"""`python -m photonbench`."""

from photonbench.cli import main

main()
