# Two images from one file: `service` has no torch; `worker` adds it, to retrain.
# The source comes last in each, so that an edit downloads no dependency again. Each then compiles
# the numba kernels, so that a new container starts quickly.
ARG BASE_IMAGE=docker.io/library/python:3.14-slim

FROM ${BASE_IMAGE} AS system
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/src/constraints.txt \
    PYTHONUNBUFFERED=1 \
    KGBRAIN_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/var/cache/kgbrain/numba
COPY constraints.txt /src/

# These lists change only with the dependencies, whatever else changes in pyproject.toml.
FROM system AS requirements
COPY pyproject.toml /src/
RUN python -c "import pathlib, tomllib; \
    project = tomllib.loads(pathlib.Path('/src/pyproject.toml').read_text())['project']; \
    pathlib.Path('/src/serve.txt').write_text('\n'.join(project['dependencies'])); \
    pathlib.Path('/src/train.txt').write_text('\n'.join(project['optional-dependencies']['train']))"

FROM system AS wheel
COPY pyproject.toml README.md LICENSE /src/
COPY model /src/model
COPY training /src/training
COPY service /src/service
RUN pip wheel --no-deps --wheel-dir /wheel /src

FROM system AS base
RUN useradd --uid 10001 --create-home kgbrain \
    && install -d -o kgbrain -g kgbrain /data /var/cache/kgbrain
COPY --from=requirements /src/serve.txt /src/
RUN pip install -r /src/serve.txt
WORKDIR /data
ENTRYPOINT ["kgbrain"]

FROM base AS worker
# torch's usual build holds CUDA, and runs without it too. An index with a CPU build saves gigabytes.
ARG PIP_EXTRA_INDEX_URL=""
COPY --from=requirements /src/train.txt /src/
RUN pip install -r /src/train.txt
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001
RUN python -m kgbrain.warm_up
# Under Compose the worker has no way out, so it could not fetch the text model for a first run.
RUN python -m kgbrain_model.words.files || true
CMD ["retrain", "--watch"]

FROM base AS service
# docker-compose.gpu.yml adds the CUDA libraries that ONNX Runtime loads.
ARG EXTRA_PACKAGES=""
RUN if [ -n "$EXTRA_PACKAGES" ]; then pip install $EXTRA_PACKAGES; fi
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001
RUN python -m kgbrain.warm_up
# Where the hub cannot be reached, the image has no text model, and the service says so.
RUN python -m kgbrain_model.words.files || true
# On this address the service refuses to start without a key, unless KGBRAIN_PUBLISHED_ON
# says that its port is published on loopback alone.
ENV KGBRAIN_HOST=0.0.0.0
EXPOSE 8000
CMD ["serve", "--no-retrain"]
