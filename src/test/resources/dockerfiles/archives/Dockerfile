ARG BASE
FROM $BASE
ADD --unpack=true http://a.test/store/files.tar.gz /unpacked/
ADD http://a.test/store/files.tar.gz /packed/
ADD --keep-git-dir=true http://a.test/repo/app.git?tag=v1 /repository
ADD http://a.test/repo/app.git#added /plain
RUN test -s /unpacked/inner/file && test -s /packed/files.tar.gz \
    && test -d /repository/.git && test -s /plain/docs/page && ! test -e /plain/.git
