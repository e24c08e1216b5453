name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      postgres:
        image: postgres:17
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        ports: ["127.0.0.1:5432:5432"]
        options: --health-cmd "pg_isready -h 127.0.0.1" --health-interval 2s --health-retries 30
    env:
      VOXPRINT_TEST_POSTGRES: postgresql://postgres@127.0.0.1:5432/postgres
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends ffmpeg sox strace
      - run: make lint
      - run: .ci/smoke
      - run: make test

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - name: With PostgreSQL, under Compose
        run: |
          docker compose up --build --detach
          curl --fail --retry 60 --retry-delay 1 --retry-all-errors http://127.0.0.1:8000/health
          key=$(docker compose exec -T voxprint voxprint keys show)
          docker/smoke-test.sh http://127.0.0.1:8000 "$key"
          docker compose exec -T voxprint voxprint backup - > voxprint.backup
          docker compose logs > compose.log
          grep -F "docker compose exec voxprint voxprint keys show" compose.log
          if grep -qF "$key" compose.log; then exit 1; fi
      - name: Alone, with SQLite
        run: |
          docker build --tag voxprint .
          docker run --detach --name alone --publish 127.0.0.1:8001:8000 voxprint
          curl --fail --retry 60 --retry-delay 1 --retry-all-errors http://127.0.0.1:8001/health
          docker/smoke-test.sh http://127.0.0.1:8001 "$(docker exec alone voxprint keys show)"
          test "$(docker exec alone id -u)" != 0
          timeout 60 sh -c 'until docker inspect -f "{{.State.Health.Status}}" alone | grep -x healthy; do sleep 1; done'
      - if: failure()
        run: docker compose logs; docker logs alone
