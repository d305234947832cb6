# Two images from one file: `service` has no torch; `worker` adds it, to retrain.
# Each compiles the numba kernels after its last install, so that a new container starts quickly.
FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/src/constraints.txt \
    PYTHONUNBUFFERED=1 \
    KGBRAIN_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/var/cache/kgbrain/numba
RUN useradd --uid 10001 --create-home kgbrain \
    && install -d -o kgbrain -g kgbrain /data /var/cache/kgbrain
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY model /src/model
COPY training /src/training
COPY service /src/service
RUN pip install /src
WORKDIR /data
ENTRYPOINT ["kgbrain"]

FROM base AS worker
# torch's usual build holds CUDA, and runs without it too. An index with a CPU build saves gigabytes.
ARG PIP_EXTRA_INDEX_URL=""
RUN pip install "/src[train]"
USER 10001
RUN python -m kgbrain_model.warm_up
CMD ["retrain", "--watch"]

FROM base AS service
# docker-compose.gpu.yml adds the CUDA libraries that ONNX Runtime loads.
ARG EXTRA_PACKAGES=""
RUN if [ -n "$EXTRA_PACKAGES" ]; then pip install $EXTRA_PACKAGES; fi
USER 10001
RUN python -m kgbrain_model.warm_up
# On this address the service refuses to start without a key, unless KGBRAIN_PUBLISHED_ON
# says that its port is published on loopback alone.
ENV KGBRAIN_HOST=0.0.0.0
EXPOSE 8000
CMD ["serve", "--no-retrain"]
