# See docs/deployment.md. BASE is any Debian image with Python 3.15 or later.
ARG BASE=python:3.15-slim

FROM ${BASE} AS base
# The kernels are compiled for any processor of this architecture, so that no server compiles them again.
ENV PATH=/opt/monro/bin:$PATH MONRO_HOME=/data NUMBA_CACHE_DIR=/opt/monro/kernels NUMBA_CPU_NAME=generic

FROM base AS build
COPY requirements.txt constraints.txt /source/
RUN python3 -m venv /opt/monro \
 && pip install --no-cache-dir -r /source/requirements.txt -c /source/constraints.txt \
 && cd /opt/monro/lib/python3*/site-packages \
 && rm -rf pandas/tests numba/tests scipy/*/tests numpy/*/tests pyarrow/tests pyarrow/include \
 && find . -name '*.js.map' -delete
COPY . /source
# numba's cache knows a source file by its time, of which an image keeps only whole seconds.
RUN pip install --no-cache-dir --no-deps /source \
 && pip uninstall --yes pip setuptools \
 && cd /opt/monro/lib/python3*/site-packages \
 && find monro -name '*.py' -exec touch -d @1700000000 {} + \
 && python -m compileall -q monro \
 && python -m monro.model.demo.precompile \
 && chown -R 10001 "$NUMBA_CACHE_DIR"

FROM base
RUN useradd --uid 10001 --no-create-home --home-dir /data monro && install -d -o monro -g monro -m 700 /data
COPY --from=build /opt/monro /opt/monro
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8050
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8050); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
CMD ["monro", "serve", "--host", "0.0.0.0"]
