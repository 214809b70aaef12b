# Build this in the folder of an unpacked release, beside the executable: podman build -t bitcensus .
ARG BASE=debian:stable-slim
FROM ${BASE}
COPY bitcensus /usr/local/bin/bitcensus
RUN install -d -o 1000 -g 1000 /data
USER 1000:1000
ENV HOME=/data BITCENSUS_DATA_DIR=/data BITCENSUS_SERVE_HOST=0.0.0.0
VOLUME /data
EXPOSE 8380
ENTRYPOINT ["bitcensus"]
CMD ["run"]
