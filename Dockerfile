# docker build -t sakia . && docker run -v ./routes:/routes:ro -v sakia-state:/state sakia
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/sakia ./cmd/sakia && mkdir /out/state /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build --chown=65532:65532 /out/ /
USER 65532:65532
WORKDIR /state
VOLUME /state
ENTRYPOINT ["/sakia"]
CMD ["run", "/routes", "--state", "/state/sakia"]
