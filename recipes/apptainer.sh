#!/bin/sh
# Runs photonbench from the Docker image where there is Apptainer and no Docker, as on most clusters:
#
#     docker save photonbench --output photonbench.tar      # where the image was built
#     recipes/apptainer.sh sweep tank
#
# This recipe has been linted, but never run.
set -eu

[ -f photonbench.sif ] || apptainer build photonbench.sif docker-archive:photonbench.tar

# --nv brings in the host's driver. The home folder is mounted, so compiled kernels are kept, but its Python
# packages must not shadow the image's.
exec apptainer exec --nv --env PYTHONNOUSERSITE=1 photonbench.sif photonbench "$@"
