package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.NOT_READY;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.egress.secret.Certificates;
import jakarta.inject.Singleton;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.retry.RetryMode;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.AbortableInputStream;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.LegacyMd5Plugin;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.S3Error;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** Puts, gets and deletes small objects in S3. */
@Singleton
final class BucketClient {
    /** How many requests one transfer makes concurrently. */
    static final int CONCURRENT_REQUESTS = 16;

    /** The most keys that S3 deletes in one request. */
    static final int MAX_DELETES = 1000;

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration ATTEMPT_TIMEOUT = Duration.ofSeconds(20);
    private static final Duration CALL_TIMEOUT = Duration.ofSeconds(30);
    private static final Set<String> CONFIGURATION_ERRORS = Set.of(
            "NoSuchBucket",
            "AccessDenied",
            "InvalidAccessKeyId",
            "SignatureDoesNotMatch",
            "InvalidToken",
            "ExpiredToken",
            "PermanentRedirect",
            "AuthorizationHeaderMalformed",
            "InvalidBucketName");

    private record Connection(BucketUrl url, S3Client s3) {}

    private interface Request<T> {
        T send(S3Client s3, String bucket, String key);
    }

    private final Settings settings;
    private final Meters meters;
    private final Set<Thread> callers = ConcurrentHashMap.newKeySet();
    private @Nullable Connection connection;
    private volatile boolean closed;

    BucketClient(Settings settings, Meters meters) {
        this.settings = settings;
        this.meters = meters;
    }

    /** Creates the client on first use, so a host that is in no fleet never creates one. */
    private synchronized Connection connection() {
        if (connection == null) {
            var url = BucketUrl.of(settings, System.getenv());
            connection = new Connection(url, connect(url));
        }
        return connection;
    }

    private static S3Client connect(BucketUrl url) {
        // By default the JDK keeps five idle connections to a server, so every further request would need a new
        // handshake.
        System.getProperties().putIfAbsent("http.maxConnections", String.valueOf(4 * CONCURRENT_REQUESTS));
        var http = UrlConnectionHttpClient.builder()
                .connectionTimeout(CONNECT_TIMEOUT)
                .socketTimeout(ATTEMPT_TIMEOUT)
                .proxyConfiguration(
                        proxy -> proxy.useSystemPropertyValues(false).useEnvironmentVariablesValues(false))
                .tlsTrustManagersProvider(() -> Certificates.trustManagers(Certificates.systemAuthorities()));
        return S3Client.builder()
                .httpClient(http.build())
                .endpointOverride(url.endpoint())
                .region(Region.of(url.region()))
                .credentialsProvider(url.credentials().newProvider())
                .defaultsMode(DefaultsMode.STANDARD)
                // Many S3 servers know neither the newer checksums nor the encoding that carries them.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .addPlugin(LegacyMd5Plugin.create())
                .serviceConfiguration(s3 -> s3.pathStyleAccessEnabled(true)
                        .chunkedEncodingEnabled(false)
                        .expectContinueEnabled(false))
                .overrideConfiguration(client -> client.defaultProfileFile(
                                ProfileFile.aggregator().build())
                        .retryStrategy(RetryMode.STANDARD)
                        .apiCallAttemptTimeout(ATTEMPT_TIMEOUT)
                        .apiCallTimeout(CALL_TIMEOUT))
                .build();
    }

    BucketUrl url() {
        return connection().url();
    }

    void put(String name, byte[] content) {
        var body = RequestBody.fromContentProvider(
                () -> new ByteArrayInputStream(content), content.length, "application/octet-stream");
        var _ = call(
                name,
                (s3, bucket, key) ->
                        s3.putObject(request -> request.bucket(bucket).key(key), body));
        meters.recordBucketUpload(content.length);
    }

    /** Returns at most {@code maxBytes} of the object, or empty if it doesn't exist. */
    Optional<byte[]> get(String name, int maxBytes) {
        Optional<byte[]> content = call(name, (s3, bucket, key) -> {
            try {
                return Optional.of(s3.getObject(
                        request -> request.bucket(bucket).key(key), (reply, body) -> read(reply, body, maxBytes)));
            } catch (NoSuchKeyException e) {
                return Optional.empty();
            }
        });
        content.ifPresent(bytes -> meters.recordBucketDownload(bytes.length));
        return content;
    }

    /** Reads the body. A broken connection causes a retry, so that it isn't mistaken for a damaged object. */
    private static byte[] read(GetObjectResponse reply, AbortableInputStream body, int maxBytes) {
        try {
            byte[] bytes = body.readNBytes(maxBytes);
            if (reply.contentLength() != null && bytes.length < Math.min(reply.contentLength(), maxBytes)) {
                throw new EOFException("its answer broke off");
            }
            return bytes;
        } catch (IOException e) {
            throw RetryableException.create("reading an object", e);
        }
    }

    /** Deletes up to {@link #MAX_DELETES} objects. An object that is already gone isn't an error. */
    void delete(List<String> names) {
        List<S3Error> errors = call("", (s3, bucket, prefix) -> {
            List<ObjectIdentifier> objects = names.stream()
                    .map(name -> ObjectIdentifier.builder().key(prefix + name).build())
                    .toList();
            return s3.deleteObjects(request -> request.bucket(bucket)
                            .delete(delete -> delete.objects(objects).quiet(true)))
                    .errors();
        });
        for (S3Error error : errors) {
            if (!"NoSuchKey".equals(error.code())) {
                throw new FirepitException(
                        BUCKET_UNAVAILABLE,
                        "the bucket %s didn't delete all that it was asked to (%s); check that the credentials may delete there"
                                .formatted(url(), error.code()));
            }
        }
    }

    private <T> T call(String name, Request<T> request) {
        Connection target = connection();
        callers.add(Thread.currentThread());
        try {
            if (closed) {
                throw new FirepitException(NOT_READY, "the server is stopping; try again");
            }
            return request.send(target.s3(), target.url().bucket(), target.url().prefix() + name);
        } catch (SdkException | UncheckedIOException e) {
            throw new FirepitException(BUCKET_UNAVAILABLE, "the bucket %s %s".formatted(target.url(), describe(e)), e);
        } finally {
            callers.remove(Thread.currentThread());
        }
    }

    /**
     * Describes a failure without the request's id, so that a repeated failure has the same text and is logged once.
     */
    private static String describe(Exception failure) {
        if (failure instanceof S3Exception refusal) {
            String answer = ("HTTP " + refusal.statusCode() + " " + codeOf(refusal)).strip();
            return isConfigurationError(refusal)
                    ? "refuses (%s); check that it exists, its region, and that the credentials may list, get, put and delete there"
                            .formatted(answer)
                    : "fails (%s); try again once it is back".formatted(answer);
        }
        if (failure instanceof BucketCredentials.Unavailable unavailable) {
            return String.valueOf(unavailable.rawMessage());
        }
        Throwable cause = failure;
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        String reason = cause instanceof UnknownHostException
                ? "its name doesn't resolve"
                : requireNonNullElse(cause.getMessage(), "no reason given");
        return "doesn't answer (%s); try again once it is back".formatted(reason);
    }

    private static String codeOf(S3Exception refusal) {
        return refusal.awsErrorDetails() == null
                ? ""
                : requireNonNullElse(refusal.awsErrorDetails().errorCode(), "");
    }

    /** Whether the failure is a configuration error that the operator must fix, rather than an outage. */
    static boolean isConfigurationError(@Nullable Throwable cause) {
        return cause instanceof BucketCredentials.Unavailable
                || (cause instanceof S3Exception refusal && CONFIGURATION_ERRORS.contains(codeOf(refusal)));
    }

    /** Interrupts the requests in progress, and refuses new ones. */
    void close() {
        closed = true;
        callers.forEach(Thread::interrupt);
    }
}
