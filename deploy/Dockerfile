# From the project's root: docker build -f deploy/Dockerfile -t postroom .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/postroom && /opt/postroom/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /var/lib/postroom postroom \
    && install -d -o postroom -g postroom -m 700 /var/lib/postroom
COPY --from=build /opt/postroom /opt/postroom
ENV PATH=/opt/postroom/bin:$PATH POSTROOM_HOME=/var/lib/postroom
USER 10001
WORKDIR /var/lib/postroom
VOLUME /var/lib/postroom
EXPOSE 8000
ENTRYPOINT ["postroom"]
CMD ["serve", "--host", "0.0.0.0", "--with-worker"]
