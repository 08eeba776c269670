ARG BASE
FROM $BASE
RUN --mount=type=secret,id=token,env=TOKEN --mount=type=tmpfs,target=/small,size=1m \
    test "${#TOKEN}" = 20 && ! test -e /run/secrets/token && touch /seen && ! head -c 2000000 /dev/zero >/small/large
RUN test -z "$TOKEN"
