# grsc and root certificates, and nothing else. See docs/install.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN go run ./internal/dev/release -platforms linux/$TARGETARCH -out /out \
    && tar -xzf /out/*.tar.gz -C /out --strip-components=1

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/grsc /bin/grsc
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["/bin/grsc"]
