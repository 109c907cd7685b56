# From the top of the repository: docker build -f deploy/Dockerfile .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Providers are called over TLS, and uploaded statements go through /tmp.
RUN CGO_ENABLED=0 go build -o /image/bin/payonce ./cmd/payonce && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["/bin/payonce", "healthcheck", "127.0.0.1:8080"]
ENTRYPOINT ["/bin/payonce"]
CMD ["serve", "--config", "/etc/payonce/payonce.yaml", "--listen", "0.0.0.0:8080", "--log-format", "json"]
