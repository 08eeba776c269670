ARG BASE
FROM $BASE AS build
RUN mkdir -p /out/a /out/b && cd /out && echo shared >a/one && ln a/one b/two && ln -s ../a/one b/link \
    && seq 3000000 >large && : >empty && echo skipped >a/build.log && chown -R 7:8 a && chmod 4755 a/one \
    && ln -s /out/b /absolute

FROM $BASE
COPY --from=build --exclude=**/*.log /out /whole/
COPY --from=build /absolute/two /through-a-link
COPY --from=build --parents /out/*/one /kept/
COPY --from=build --chown=42 /capable/grep /copied/grep
RUN test /whole/a/one -ef /whole/b/two && test "$(stat -c '%a %u:%g' /whole/a/one)" = "4755 7:8" \
    && ! test -e /whole/a/build.log && seq 3000000 | cmp - /whole/large && test -f /whole/empty \
    && test "$(cat /through-a-link /kept/out/a/one | xargs)" = "shared shared" && ! test -e /kept/out/b
USER 42
RUN /copied/grep 'CapEff:.*0400$' /proc/self/status
