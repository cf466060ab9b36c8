FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir /state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/weir /weir
COPY --from=build --chown=65532:65532 /state /state
ENV WEIR_STATE_DIR=/state TMPDIR=/state
USER 65532:65532
VOLUME /state
ENTRYPOINT ["/weir"]
