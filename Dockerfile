# `brain serve` for one vault. docs/install.md tells how to run it.
FROM python:3.11-slim-bookworm

WORKDIR /opt/brain
COPY pyproject.toml constraints.txt models.txt README.md LICENSE ./
COPY brain brain
COPY indexer indexer
COPY installer installer

# Options for the installer, such as `--extra media`.
ARG INSTALL=""
RUN chmod -R a+rX . && UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 python -m installer venv $INSTALL

# The container runs as whoever owns the notes, so any user may start BRAIN_HOME. What brain puts there is that user's alone.
RUN useradd --uid 1000 --no-create-home --home-dir /brain brain && mkdir /notes && mkdir -m 1777 /brain
ENV PATH=/opt/brain/venv/bin:$PATH BRAIN_VAULT=/notes BRAIN_HOME=/brain HOME=/brain
USER 1000:1000
WORKDIR /brain
VOLUME ["/notes", "/brain"]

EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["brain"]
CMD ["serve", "--host", "0.0.0.0"]
