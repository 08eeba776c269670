ARG BASE
FROM $BASE
ARG CHECKSUM
ADD --checksum=$CHECKSUM http://a.test/store/tool.txt /fetched/
ADD http://a.test/redirect?to=/store/tool.txt /fetched/redirected
ADD http://a.test/repo/app.git#added /whole
ADD http://a.test/repo/app.git#v1:docs /docs
RUN test "$(cat /fetched/tool.txt /fetched/redirected /docs/page | xargs)" = "tool tool page" \
    && test "$(stat -c %a /fetched/tool.txt)" = 600 && test -s /whole/docs/page
# Unlike BuildKit, buildah keeps this folder. The case "archives" checks that Firepit doesn't.
RUN rm -rf /whole/.git
