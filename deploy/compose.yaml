# docs/deploying.md says which variables to put into .env beside this file.
x-postroom: &postroom
  image: postroom
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  volumes: ["home:/var/lib/postroom"]
  env_file: .env
  environment:
    POSTROOM_DATABASE_URL: host=database user=postroom
    PGPASSWORD: ${DATABASE_PASSWORD:?set it in .env}
  stop_grace_period: 1m
  depends_on:
    database: { condition: service_healthy }

services:
  web:
    <<: *postroom
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *postroom
    command: [worker, --heartbeat-file, /tmp/heartbeat]
    healthcheck:
      test: find /tmp/heartbeat -mmin -5 | grep -q .

  cleanup:
    <<: *postroom
    entrypoint: [sh, -c, "while true; do postroom queue cleanup; sleep 86400; done"]

  database:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: postroom
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username postroom
      interval: 2s
      retries: 60

volumes:
  home:
  database:
