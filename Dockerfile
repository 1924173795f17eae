# See docs/reference/install.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/holdpoint ./cmd/holdpoint
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -m 644 LICENSE /image && install -d -m 1777 /image/tmp && install -d -m 700 -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image /
USER 65532:65532
# On this address serve starts only with TLS, or behind a proxy that ends it.
ENV HOLDPOINT_DATA=/data HOLDPOINT_LISTEN=0.0.0.0:8420
# Exports are spooled in /tmp, so it is on a disk even when the rest is read-only.
VOLUME /data /tmp
EXPOSE 8420
ENTRYPOINT ["/holdpoint"]
CMD ["serve"]
