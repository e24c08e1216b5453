FROM python:3.14-slim AS build
RUN python -m venv /opt/voxprint
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY migrations migrations
COPY app app
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/voxprint/bin/pip install --only-binary :all: -c constraints.txt ".[postgres]"

FROM python:3.14-slim
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home voxprint \
    && install -d -o voxprint -g voxprint -m 700 /data /secrets
COPY --from=build /opt/voxprint /opt/voxprint
COPY docker/generate_secrets.py /opt/voxprint/
ENV PATH=/opt/voxprint/bin:$PATH \
    VOXPRINT_DATA_DIR=/data \
    SHOW_KEY_COMMAND="docker exec CONTAINER voxprint keys show"
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as http; service = http.HTTPConnection('127.0.0.1', 8000); service.request('GET', '/health'); raise SystemExit(service.getresponse().status != 200)"]
CMD ["voxprint", "serve", "--host", "0.0.0.0"]
