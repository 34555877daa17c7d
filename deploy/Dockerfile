# docker build -f deploy/Dockerfile -t smallcode-orch .
# Checks run inside the image, so build yours FROM this one and add your project's toolchain.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path orchestrator --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git git-lfs python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 smallcode
COPY --from=build /usr/local/bin/smallcode-orch /usr/local/bin/
USER smallcode
WORKDIR /repository
ENTRYPOINT ["smallcode-orch"]
CMD ["up"]
