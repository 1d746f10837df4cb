# Builds every image. IMAGE names a folder of images/, which holds that image's hashed locks of
# Python and Debian packages. The default, "base", has no task toolchain.
# The digest is that of the index of all architectures. vtc/tasks/repair/images.py has it too.
ARG BASE_IMAGE=docker.io/library/debian:bookworm-20261123-slim@sha256:e67eeead736ff7bbe258ef088bff683635c561b1fcfefad0806c1df4ab49ce0e
FROM ${BASE_IMAGE}

# BASE_IMAGE may be a mere tag, so the record has a digest of the base's files too.
ARG BASE_IMAGE
RUN mkdir /opt/record \
    && echo "$BASE_IMAGE $(find /usr /var/lib/dpkg -xdev -type f -print0 | LC_ALL=C sort -z \
        | xargs -0 sha256sum | sha256sum | cut -d' ' -f1)" >/opt/record/base.txt

# install-debian reads these two.
ARG ALLOW_NEWER_PACKAGES
ARG DEBIAN_SNAPSHOT
COPY images/install-debian images/base/packages*.txt /opt/image/base/
RUN sh /opt/image/base/install-debian /opt/image/base \
    && python3 -m venv /opt/venv \
    && install --directory --mode 1777 /data /tmp/ray
ENV PATH=/opt/venv/bin:$PATH

# The secret is the host's CA bundle, which a build needs behind a proxy that inspects TLS.
# What every image needs comes first, so that they share it.
COPY images/install images/build-requirements.txt images/base/requirements.txt /opt/image/base/
RUN --mount=type=secret,id=ca_bundle \
    cd /opt/image/base && sh install build-requirements.txt && sh install requirements.txt

ARG IMAGE=base
COPY images/${IMAGE}/ /opt/image/
RUN sh /opt/image/base/install-debian /opt/image
RUN --mount=type=secret,id=ca_bundle sh /opt/image/base/install /opt/image/requirements.txt

# Any value adds Ray, for a cluster's nodes.
ARG WITH_RAY=
COPY images/ray-requirements.txt /opt/image/
RUN --mount=type=secret,id=ca_bundle \
    if [ -n "$WITH_RAY" ]; then sh /opt/image/base/install /opt/image/ray-requirements.txt; fi \
    && dpkg-query --show >/opt/record/packages.txt \
    && pip freeze --all >/opt/record/python.txt \
    && { g++ --version 2>/dev/null || echo none; } | sed -n 1p >/opt/record/compiler.txt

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
