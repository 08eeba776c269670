"""Runs in a sandbox, where boto3 finds only placeholders. It prints a line for each thing that it has tried."""

import gzip
import hashlib
import http.client
import io
import os
import sys
import urllib.parse

import boto3
import botocore.config
import botocore.exceptions

HOST, BUCKET, KEY = sys.argv[1], "firepit", "a b+c/é~*.txt"
SESSION = boto3.Session(region_name="us-east-1")


def client(service, **options):
    config = botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=300, **options)
    return SESSION.client(service, endpoint_url=f"https://{HOST}", config=config)


def refusal(call):
    try:
        call()
    except botocore.exceptions.ClientError as error:
        return error.response["Error"]["Code"] + ": " + error.response["Error"]["Message"]
    return "no refusal"


def by_hand(method, target, body, headers):
    link = http.client.HTTPSConnection(HOST)
    link.request(method, target, body, headers)
    reply = link.getresponse()
    return f"{reply.status} {reply.read().decode()}".strip()


def main():
    s3, hashes = client("s3"), set()
    s3.meta.events.register("before-send", lambda request, **_: hashes.add(request.headers["X-Amz-Content-SHA256"]))
    s3.put_object(Bucket=BUCKET, Key=KEY, Body=b"small", Metadata={"note": "two  spaces"})
    print("read", s3.get_object(Bucket=BUCKET, Key=KEY)["Body"].read().decode())
    print("listed", [item["Key"] for item in s3.list_objects_v2(Bucket=BUCKET, Prefix="a b+")["Contents"]] == [KEY])

    large = os.urandom(1 << 20) * 20
    s3.upload_fileobj(io.BytesIO(large), BUCKET, "parts")
    s3.put_object(Bucket=BUCKET, Key="whole", Body=io.BytesIO(large))
    print("streamed", b"STREAMING-UNSIGNED-PAYLOAD-TRAILER" in hashes, hashlib.sha256(large).hexdigest())

    packed = gzip.compress(b"text" * 100)
    s3.put_object(Bucket=BUCKET, Key="packed", Body=packed, ContentEncoding="gzip")
    print("still compressed", s3.get_object(Bucket=BUCKET, Key="packed")["Body"].read() == packed)
    print("deleted", len(s3.delete_objects(Bucket=BUCKET, Delete={"Objects": [{"Key": "packed"}]})["Deleted"]))

    print("sts", refusal(client("sts").get_session_token))
    print("dynamodb", refusal(client("dynamodb").list_tables))
    url = urllib.parse.urlsplit(s3.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": "whole"}))
    print("presigned", by_hand("GET", f"{url.path}?{url.query}", None, {}))
    print("unsigned", by_hand("GET", f"/{BUCKET}/whole", None, {})[:3])

    scope = "Credential=dummy/20200101/us-east-1/s3/aws4_request"
    signed = {"Authorization": f"AWS4-HMAC-SHA256 {scope}, SignedHeaders=host, Signature=0"}
    print("hashed", by_hand("PUT", f"/{BUCKET}/hashed", iter([b"in ", b"chunks"]), signed))
    print("too large", by_hand("PUT", f"/{BUCKET}/large", large, signed)[:3])
    chunks = {"x-amz-content-sha256": "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"}
    print("signed chunks", by_hand("PUT", f"/{BUCKET}/chunks", b"", signed | chunks))


main()
