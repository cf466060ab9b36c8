FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir /state

FROM build AS build-revenue
RUN CGO_ENABLED=0 go build -trimpath -o bin/revenue ./examples/revenue

FROM scratch AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /state /state
ENV WEIR_STATE_DIR=/state TMPDIR=/state
USER 65532:65532
VOLUME /state

FROM base AS revenue
COPY --from=build-revenue /src/bin/revenue /revenue
ENTRYPOINT ["/revenue"]

# The last stage is the default.
FROM base
COPY --from=build /src/bin/weir /weir
ENTRYPOINT ["/weir"]
