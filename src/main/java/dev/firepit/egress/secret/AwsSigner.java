package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.rule.ConnectionAttempt;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.time.Clock;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.internal.signer.CredentialScope;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4Properties;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4RequestSigner;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;
import software.amazon.awssdk.identity.spi.AwsSessionCredentialsIdentity;

/**
 * Signs a guest's request again with a secret's AWS key (Signature Version 4). The guest's own signature gives the region,
 * the service and the headers to sign, and isn't checked. This uses a class inside the SDK's signer, because its public
 * interface insists on reading the body.
 */
public final class AwsSigner {
    private static final Pattern AUTHORIZATION = Pattern.compile(
            "AWS4-HMAC-SHA256 +Credential=([^/ ]*)/\\d{8}/(%1$s)/(%1$s)/aws4_request *, *SignedHeaders=([^, ]*) *,.*"
                    .formatted(AwsAccess.NAME));
    private static final Pattern REUSABLE_HASH =
            Pattern.compile("[0-9a-f]{64}|UNSIGNED-PAYLOAD|STREAMING-UNSIGNED-PAYLOAD-TRAILER");
    private static final Set<String> S3_SERVICES = Set.of("s3", "s3-outposts", "s3-object-lambda", "s3express");
    private static final String CONTENT_HASH = "x-amz-content-sha256";
    private static final String SESSION_TOKEN = "x-amz-security-token";
    private static final String DATE = "x-amz-date";
    private static final int MAX_PARAMETERS = 1 << 16;

    /** The request can't be signed. The message holds nothing that XML or JSON would need escaped. */
    public static final class UnsignableException extends Exception {
        private static final long serialVersionUID = 1;

        UnsignableException(String explanation) {
            super(explanation, null, false, false);
        }
    }

    private final Secret secret;
    private final HttpRequest request;
    private final ConnectionAttempt attempt;
    private final String region;
    private final String service;
    private final List<String> signedHeaders;

    private AwsSigner(Secret secret, HttpRequest request, ConnectionAttempt attempt, Matcher signature) {
        this.secret = secret;
        this.request = request;
        this.attempt = attempt;
        region = signature.group(2);
        service = signature.group(3);
        signedHeaders = List.of(signature.group(4).split(";", -1));
    }

    /**
     * Chooses among the AWS secrets that are bound to a request. Empty if the guest didn't sign it, or used a URL that
     * someone else signed.
     */
    public static Optional<AwsSigner> of(List<Secret> keys, HttpRequest request, ConnectionAttempt attempt)
            throws UnsignableException {
        String authorization = request.headers().get(HttpHeaderNames.AUTHORIZATION, "");
        Matcher signature = AUTHORIZATION.matcher(authorization);
        if (!signature.matches()) {
            if (authorization.startsWith("AWS")) {
                throw new UnsignableException("only Signature Version 4 (AWS4-HMAC-SHA256) can be signed again");
            }
            if (request.uri()
                    .matches(".*[?&](X-Amz-Credential|AWSAccessKeyId)=" + SecretService.PLACEHOLDER_PREFIX + ".*")) {
                throw new UnsignableException(
                        "a URL that was presigned in a sandbox has no real key; call the API itself");
            }
            return Optional.empty();
        }
        String service = signature.group(3);
        Secret chosen = keys.stream()
                .filter(key -> accessOf(key).services().contains(service))
                .min(Comparator.comparing(
                        key -> !key.description().placeholder().equals(signature.group(1))))
                .orElseThrow(() -> new UnsignableException("the secret '%s' is for %s, and not for %s"
                        .formatted(
                                keys.getFirst().name(),
                                String.join(", ", accessOf(keys.getFirst()).services()),
                                service)));
        var signer = new AwsSigner(chosen, request, attempt, signature);
        signer.check();
        return Optional.of(signer);
    }

    private static AwsAccess accessOf(Secret secret) {
        return requireNonNull(secret.description().binding().aws());
    }

    private void check() throws UnsignableException {
        if (isForS3() && looksLikeCredentialCall()) {
            throw new UnsignableException("it looks like a call to STS or IAM, but is signed for " + service);
        }
        List<String> hashes = request.headers().getAll(CONTENT_HASH);
        if (hashes.size() > 1 || !hashes.stream().allMatch(REUSABLE_HASH.asMatchPredicate())) {
            throw new UnsignableException(
                    "a body in signed chunks or events can't be signed again; turn off the client's payload signing or"
                            + " its chunked encoding");
        }
    }

    /** Servers that copy S3 often serve STS and IAM on the same port, and may not check a signature's service. */
    private boolean looksLikeCredentialCall() throws UnsignableException {
        String type = request.headers().get(HttpHeaderNames.CONTENT_TYPE, "").toLowerCase(Locale.ROOT);
        boolean postsForm = request.method().name().equalsIgnoreCase("POST")
                && path().matches("/+")
                && (type.contains("form") || query().isEmpty());
        return postsForm || query().keySet().stream().anyMatch("Action"::equalsIgnoreCase);
    }

    public Secret secret() {
        return secret;
    }

    public boolean isForS3() {
        return S3_SERVICES.contains(service);
    }

    /** Whether the signature covers a hash of the body that the guest hasn't stated. */
    public boolean needsBodyHash() {
        return !request.headers().contains(CONTENT_HASH);
    }

    private String path() {
        return requireNonNull(attempt.path()).text();
    }

    private Map<String, List<String>> query() throws UnsignableException {
        try {
            return new QueryStringDecoder(request.uri(), UTF_8, true, MAX_PARAMETERS, true).parameters();
        } catch (IllegalArgumentException e) {
            throw new UnsignableException("its query has a malformed percent escape");
        }
    }

    /**
     * Replaces the guest's signature. No signed header may change afterwards.
     *
     * @param bodyHash the body's SHA-256 in hex, if {@link #needsBodyHash}
     */
    public void sign(@Nullable String bodyHash, Clock clock) throws UnsignableException {
        HttpHeaders headers = request.headers();
        if (needsBodyHash()) {
            if (bodyHash == null) {
                throw new UnsignableException("its secret changed while it was on its way; send it again");
            }
            headers.set(CONTENT_HASH, bodyHash);
        }
        headers.remove(HttpHeaderNames.AUTHORIZATION).remove(SESSION_TOKEN).remove(DATE);
        SdkHttpRequest.Builder signed;
        try {
            signed = V4RequestSigner.header(properties(clock)).sign(unsigned()).getSignedRequest();
        } catch (IllegalArgumentException e) {
            throw new UnsignableException("its method or its path is one that AWS doesn't take");
        }
        for (String name : List.of("Authorization", "Host", DATE, SESSION_TOKEN)) {
            signed.firstMatchingHeader(name).ifPresent(value -> headers.set(name, value));
        }
    }

    private SdkHttpRequest.Builder unsigned() throws UnsignableException {
        SdkHttpRequest.Builder unsigned = SdkHttpRequest.builder()
                .protocol("https")
                .host(attempt.host().text())
                .port(attempt.port())
                .method(SdkHttpMethod.fromValue(request.method().name()))
                .encodedPath(path())
                .rawQueryParameters(query());
        for (String name : request.headers().names()) {
            String lower = name.toLowerCase(Locale.ROOT);
            if (lower.startsWith("x-amz-") || signedHeaders.contains(lower)) {
                unsigned.putHeader(name, request.headers().getAll(name));
            }
        }
        return unsigned;
    }

    private V4Properties properties(Clock clock) {
        String id = accessOf(secret).accessKeyId();
        String key = requireNonNull(secret.value().secretAccessKey());
        String session = secret.value().sessionToken();
        return V4Properties.builder()
                .credentials(
                        session == null
                                ? AwsCredentialsIdentity.create(id, key)
                                : AwsSessionCredentialsIdentity.create(id, key, session))
                .credentialScope(new CredentialScope(region, service, Instant.now(clock)))
                .signingClock(clock)
                // S3 signs a path as it was sent. Every other service normalizes it and encodes it once more.
                .doubleUrlEncode(!isForS3())
                .normalizePath(!isForS3())
                .build();
    }
}
