ARG BASE_IMAGE=python:3.13-slim-bookworm
FROM ${BASE_IMAGE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git \
 && rm -rf /var/lib/apt/lists/*

ENV PATH=/opt/evalverdict/bin:$PATH
COPY requirements.txt /src/
RUN python3 -m venv /opt/evalverdict \
 && pip install --no-cache-dir --only-binary :all: --require-hashes --requirement /src/requirements.txt

# Without build isolation, the build backend is the pinned one too.
COPY pyproject.toml README.md LICENSE* /src/
COPY gate /src/gate
RUN pip install --no-cache-dir --no-index --no-build-isolation /src && rm -rf /src

# No shell, which would drop hyphenated INPUT_ variables. -I keeps the pull request's files off sys.path.
# No USER: the runner's mounts need root.
ENTRYPOINT ["/opt/evalverdict/bin/python", "-I", "-u", "-m", "gate", "action"]
