FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --profile dist --locked && cp target/dist/patchsleuth /usr/local/bin/

FROM debian:bookworm-slim AS plain
# git clones and fetches. tini reaps the helpers that a cancelled git leaves behind.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/patchsleuth patchsleuth
COPY --from=build /usr/local/bin/patchsleuth /usr/local/bin/
USER 10001:10001
ENV PATCHSLEUTH_HOME=/var/lib/patchsleuth
EXPOSE 7460 9460
ENTRYPOINT ["tini", "--", "patchsleuth"]
CMD ["--help"]

# For agents that run tests: docker build --target sandbox. Add the toolchains that your projects need.
FROM plain AS sandbox
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap build-essential python3 \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001

# The last stage is the default.
FROM plain
