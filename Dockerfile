# Builds every image. IMAGE names a folder of images/, which holds that image's hashed lock and
# the Debian packages of its toolchain, if any. The default, "base", has no task toolchain.
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv \
    && install --directory --mode 1777 /data
ENV PATH=/opt/venv/bin:$PATH

ARG IMAGE=base
COPY images/build-requirements.txt images/${IMAGE}/ /opt/image/
RUN if [ -f /opt/image/packages.txt ]; then \
        apt-get update \
        && xargs apt-get install --yes --no-install-recommends </opt/image/packages.txt \
        && rm -rf /var/lib/apt/lists/*; \
    fi
# The secret is the host's CA bundle, which a build needs behind a proxy that inspects TLS.
RUN --mount=type=secret,id=ca_bundle \
    if [ -s /run/secrets/ca_bundle ]; then export PIP_CERT=/run/secrets/ca_bundle; fi \
    && export PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 \
    && pip install --require-hashes --requirement /opt/image/build-requirements.txt \
    && pip install --require-hashes --no-deps --no-build-isolation \
        --requirement /opt/image/requirements.txt

COPY . /app
# The checkout may be private to its owner, and the image runs as whoever owns output/.
RUN chmod -R a+rX /app \
    && pip install --no-cache-dir --no-index --no-deps --no-build-isolation --editable /app \
    && pip check \
    && python -m compileall -q /app/vtc
# The tasks in indices.txt get their sample's search index built in.
RUN for task in $(cat /opt/image/indices.txt 2>/dev/null); do \
        VTC_DATA=/tmp/data vtc prepare "$task" edition=sample \
        && cp -r "/tmp/data/tasks/$task/indices" /app/ || exit 1; \
    done \
    && rm -rf /tmp/data

ENV VTC_DATA=/data VTC_CONTAINER=1 HOME=/tmp USER=vtc
WORKDIR /work
ENTRYPOINT ["python", "-I", "/app/images/entrypoint.py", "vtc"]
