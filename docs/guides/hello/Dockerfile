# syntax=docker/dockerfile:1
FROM base AS build
WORKDIR /src
RUN --mount=type=bind,target=. \
    --mount=type=cache,target=/objects \
    --mount=type=secret,id=license,required=true \
    test -s /run/secrets/license && make --silent

FROM base
COPY --from=build /hello /usr/local/bin/
