#   docker build --build-arg VERSION=1.2.3 -t qfleet:1.2.3 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /image/usr/local/bin/qfleet ./cmd/qfleet
# `qfleet up` without --data-dir needs a temporary directory.
RUN install -d -m 1777 /image/tmp && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin
# Numeric, so that Kubernetes can tell that it is not root. Any other uid works too.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["qfleet"]
