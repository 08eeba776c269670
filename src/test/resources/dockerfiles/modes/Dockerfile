ARG BASE
FROM $BASE
COPY --chmod=+x files/docs/page.txt /executable
COPY --chmod=u=rwX,go= --chown=7:8 files /private/
RUN test "$(stat -c %a /executable /private/docs /private/docs/page.txt | xargs)" = "755 700 600"
