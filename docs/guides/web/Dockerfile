ARG IMAGE
FROM $IMAGE
RUN mkdir /www && echo 'hello from a container' >/www/index.html
CMD ["busybox", "httpd", "-f", "-p", "80", "-h", "/www"]
