# syntax=docker/dockerfile:1
ARG BASE
FROM $BASE AS parent
ONBUILD COPY notes.txt /triggered/
ONBUILD RUN echo once >>/triggered/count

FROM parent AS child

FROM child
COPY --parents packages/*/package.json /manifests/
COPY --parents packages/./web/docs /pivot/
COPY --exclude=**/*.md --exclude=**/api packages /src/
ARG WORD=inline
COPY <<EOF /inline/text
the word is $WORD
EOF
RUN test "$(cat /triggered/count)" = once && test -s /triggered/notes.txt \
    && test "$(find /manifests -type f | wc -l)" = 2 && test -s /manifests/packages/web/package.json \
    && test -s /pivot/web/docs/usage.md && ! test -e /pivot/web/package.json \
    && test "$(find /src -type f)" = /src/web/package.json
