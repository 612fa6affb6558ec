# From the repository's root: docker build --file packaging/Dockerfile --tag toolyard .
FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/toolyard --root /built

FROM node:26-trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7411 --home-dir /data toolyard \
    && install --directory --owner toolyard --group toolyard /data
COPY --from=build /built/bin/toolyard /usr/local/bin/
USER 7411:7411
ENV HOME=/data TOOLYARD_HOME=/data/home TOOLYARD_CACHE=/data/cache TOOLYARD_LOG_FORMAT=json
VOLUME /data
EXPOSE 7411
HEALTHCHECK CMD ["node", "--eval", "fetch('http://127.0.0.1:7411/readyz').then((it) => process.exit(it.ok ? 0 : 1))"]
ENTRYPOINT ["toolyard"]
CMD ["serve", "--listen", "0.0.0.0:7411"]
