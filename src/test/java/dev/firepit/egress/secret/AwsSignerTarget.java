package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.InputStream;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Fuzzes how {@link AwsSigner} reads a guest's request. The input is its target and, after a space, its signature. */
public final class AwsSignerTarget implements FuzzTarget {
    private static final String HASH_OF_EMPTY_OBJECT =
            "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";

    static String signatureFor(String service) {
        return "AWS4-HMAC-SHA256 Credential=dummy/20200101/eu-west-1/%s/aws4_request, ".formatted(service)
                + "SignedHeaders=content-type;host, Signature=0";
    }

    static HttpRequest request(String method, String target, String authorization) {
        var request = new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.valueOf(method), target);
        request.headers().set("Host", "a.test").set("Authorization", authorization);
        return request;
    }

    /** Signs with a key for S3 and Lambda, at a fixed time. Returns whether the guest had signed the request. */
    static boolean sign(HttpRequest request, String sessionToken) throws AwsSigner.UnsignableException {
        var access = new AwsAccess("AKIDREAL", List.of("s3", "lambda"), false);
        var binding = new SecretBinding(List.of("a.test"), null, null, null, false, null, null, null, access);
        Instant now = Instant.parse("2030-01-02T03:04:05Z");
        var row = new SecretTable.Row(TenantId.DEFAULT, "aws", "id", "", "dummy", "", 1, Map.of(), now, now);
        var secret = new Secret(
                new SecretTable.Stored(row, new SecretTable.TokenColumns(0, null, null)),
                new Secret.Summary("aws", binding, "dummy", 1, Map.of(), now, now, RenewalStatus.NEW),
                SecretValue.aws("real/secret+key", sessionToken),
                MintedToken.NONE);
        var attempt = new ConnectionAttempt(
                ConnectionAttempt.Kind.HTTP,
                new HostName("a.test", false),
                null,
                443,
                List.of(request.method().name()),
                new RequestPath(request.uri().split("\\?", 2)[0]));
        Optional<AwsSigner> signer = AwsSigner.of(List.of(secret), request, attempt);
        if (signer.isPresent()) {
            signer.get().sign(HASH_OF_EMPTY_OBJECT, Clock.fixed(now, ZoneOffset.UTC));
        }
        return signer.isPresent();
    }

    @Override
    public Sample sample(SeededRandom random) {
        String text = "/k%d?p=%d %s"
                .formatted(random.below(999), random.below(999), signatureFor(random.pick("s3", "lambda")));
        return new Sample(text.getBytes(ISO_8859_1), List.of(true));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        String[] parts = new String(in.readAllBytes(), ISO_8859_1).split(" ", 2);
        if (parts.length < 2 || !parts[0].matches("/[!-~&&[^#]]*") || !parts[1].matches("[!-~][ -~]*")) {
            throw new IOException("the gateway refuses such a request before it is signed");
        }
        HttpRequest request = request("GET", parts[0], parts[1]);
        try {
            boolean signed = sign(request, null);
            if (signed) {
                assertThat(request.headers().get("Authorization"))
                        .matches("AWS4-HMAC-SHA256 Credential=AKIDREAL/20300102/[^/]+/(s3|lambda)/aws4_request, .*");
            }
            return List.of(signed);
        } catch (AwsSigner.UnsignableException e) {
            throw new IOException(e);
        }
    }

    @Override
    public List<String> dictionary() {
        return List.of(
                "AWS4-HMAC-SHA256 ", "Credential=", "/aws4_request", "SignedHeaders=", "/s3", "/sts", "%", "/../");
    }
}
