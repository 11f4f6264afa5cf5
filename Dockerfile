ARG BUILD_IMAGE=docker.io/library/rust:1.95-bookworm
ARG BASE_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
# Cargo refuses a manifest whose benchmarks are missing.
COPY benches benches
COPY src src
# Linked statically, so that the image needs nothing else. Naming the target keeps the flag from procedural macros.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo build --locked --release --target "$target" \
    && install -D -m 0755 "target/$target/release/rollout-exporter" /out/rollout-exporter

FROM ${BASE_IMAGE}
ARG VERSION=""
ARG REVISION=""
ARG SOURCE=""
LABEL org.opencontainers.image.title="rollout-exporter" \
      org.opencontainers.image.description="A Prometheus exporter that tells whether a change has reached every cluster or node" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.source="${SOURCE}"
COPY --from=build /out/rollout-exporter /rollout-exporter
USER 65532:65532
EXPOSE 9849
ENTRYPOINT ["/rollout-exporter"]
