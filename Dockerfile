# The full image has the C compiler that the engine needs; the slim one runs the result.
FROM python:3.13-bookworm AS build
COPY . /source
RUN python -m venv /opt/market-graph \
    && /opt/market-graph/bin/pip install --no-cache-dir "/source[server,kafka]"

FROM python:3.13-slim-bookworm
COPY --from=build /opt/market-graph /opt/market-graph
ENV PATH=/opt/market-graph/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --uid 1000 --no-create-home --home-dir /data market-graph \
    && install --directory --owner market-graph /data
USER 1000
WORKDIR /data
# An install whose compiler fails still succeeds, as plain Python. An image should not.
RUN market-graph --version | grep --fixed-strings "(compiled)"
EXPOSE 8080
ENTRYPOINT ["market-graph"]
CMD ["--help"]
