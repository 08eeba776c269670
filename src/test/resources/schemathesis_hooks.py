import schemathesis

schemathesis.serializer.alias("application/x-tar", "application/octet-stream")
