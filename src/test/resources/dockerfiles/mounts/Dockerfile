# syntax=docker/dockerfile:1
ARG BASE
FROM $BASE AS tools
RUN mkdir -p /opt/v1 && echo tool >/opt/v1/tool && ln -s /opt/v1 /opt/current

FROM $BASE
WORKDIR /app
RUN --mount=type=cache,id=downloads,target=/var/cache/deps,sharing=locked \
    --mount=type=bind,source=deps.lock,target=deps.lock \
    --mount=type=bind,source=src,target=/src,rw \
    --mount=from=tools,source=/opt/current,target=/tools \
    cat deps.lock /src/main.txt /tools/tool >built && touch /src/discarded \
    && ! touch deps.lock 2>/dev/null && ! touch /tools/new 2>/dev/null \
    && echo only-in-the-cache | tr a-z A-Z >/var/cache/deps/marker
RUN --mount=type=cache,id=downloads,target=/elsewhere,readonly \
    --mount=type=secret,id=token,required=true \
    --mount=type=secret,id=absent \
    --mount=type=tmpfs,target=/scratch \
    test -s /elsewhere/marker && ! touch /elsewhere/new 2>/dev/null \
    && TOKEN=$(cat /run/secrets/token) && ! test -e /run/secrets/absent \
    && stat -c '%a %u %s' /run/secrets/token >secret-file \
    && touch /scratch/file \
    && echo "the token is $TOKEN" | tee .npmrc && sync && rm .npmrc
RUN for path in deps.lock /src /tools /var/cache/deps /elsewhere /scratch /run/secrets/token; do \
        ! test -e $path || exit 1; \
    done && test "$(cat secret-file)" = "400 0 20" && test "$(wc -l <built)" = 3
