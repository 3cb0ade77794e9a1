# A checkout in reftable format needs git 2.45, which Debian has from trixie on.
ARG BASE_IMAGE=python:3.13-slim-trixie
FROM ${BASE_IMAGE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*

# The base's pip fills the environment, which needs none of its own.
ENV PATH=/opt/evalverdict/bin:$PATH
ARG INSTALL="pip --python /opt/evalverdict install --no-cache-dir --no-compile"
COPY requirements.txt /src/
RUN python3 -m venv --without-pip /opt/evalverdict \
 && $INSTALL --only-binary :all: --require-hashes --requirement /src/requirements.txt

# Without build isolation, the build backend is the pinned one too.
# The demo shows that the image works, and compiles the small part of it that a run loads.
COPY pyproject.toml README.md LICENSE* /src/
COPY gate /src/gate
RUN $INSTALL --no-index --no-build-isolation /src \
 && evalverdict demo --out /src/demo > /dev/null \
 && rm -rf /src

# No shell, which would drop hyphenated INPUT_ variables. -I keeps the pull request's files off sys.path.
# No USER: the runner's mounts need root.
ENTRYPOINT ["/opt/evalverdict/bin/python", "-I", "-u", "-m", "gate", "action"]
