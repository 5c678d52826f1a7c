# photonbench with all four backends and MPI. From the root of the checkout:
#
#     docker build --file recipes/Dockerfile --tag photonbench .
#
# This recipe has been linted, but never built or run.
FROM mambaorg/micromamba:2.3.2-debian12-slim

# cuda13 needs driver 580 or later on the host, and cuda12 driver 525. The extra brings NVRTC and the runtime.
ARG CUDA_EXTRA=cuda13

# Set here and not by activation, since Apptainer and CI runners skip the entry point.
ENV PATH=/opt/conda/bin:$PATH \
    GEANT4_PREFIX=/opt/conda \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

RUN micromamba install --yes --name base --channel conda-forge \
        python=3.12 pip cxx-compiler mpich mpi4py "geant4=11.4.*=noqt*" \
    && micromamba clean --all --yes

COPY --chown=$MAMBA_USER:$MAMBA_USER pyproject.toml README.md LICENSE /tmp/source/
COPY --chown=$MAMBA_USER:$MAMBA_USER photonbench /tmp/source/photonbench
COPY --chown=$MAMBA_USER:$MAMBA_USER geometries /tmp/source/geometries
RUN pip install --no-cache-dir "/tmp/source[${CUDA_EXTRA}]" && rm -r /tmp/source

# Writable by whichever user the container is started as.
WORKDIR /tmp
CMD ["photonbench", "doctor"]
