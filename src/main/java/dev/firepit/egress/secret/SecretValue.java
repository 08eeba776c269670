package dev.firepit.egress.secret;

import static dev.firepit.base.error.FirepitException.invalid;

import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/** The confidential part of a secret, as its owner gave it. Which fields it has depends on the secret's kind. */
@RegisterForReflection
public record SecretValue(
        @Nullable String text,
        @Nullable String clientSecret,
        @Nullable String refreshToken,
        @Nullable String privateKey,
        @Nullable String secretAccessKey,
        @Nullable String sessionToken) {
    private static final int MAX_LENGTH = 8192;

    public static SecretValue fixed(String text) {
        return new SecretValue(checkLine("value", text), null, null, null, null, null);
    }

    public static SecretValue oauth(@Nullable String clientSecret, @Nullable String refreshToken) {
        if (clientSecret == null && refreshToken == null) {
            throw invalid("oauth", "needs a refreshToken, or else a clientSecret for the client credentials grant");
        }
        return new SecretValue(
                null,
                clientSecret == null ? null : checkLine("oauth.clientSecret", clientSecret),
                refreshToken == null ? null : checkLine("oauth.refreshToken", refreshToken),
                null,
                null,
                null);
    }

    public static SecretValue githubApp(String privateKey) {
        return new SecretValue(null, null, null, RsaKeys.normalize("githubApp.privateKey", privateKey), null, null);
    }

    public static SecretValue aws(String secretAccessKey, @Nullable String sessionToken) {
        return new SecretValue(
                null,
                null,
                null,
                null,
                checkLine("aws.secretAccessKey", secretAccessKey),
                sessionToken == null ? null : checkLine("aws.sessionToken", sessionToken));
    }

    /** Replaces the one field that a rotation changes. */
    SecretValue rotatedTo(String value) {
        if (secretAccessKey != null) {
            throw invalid("value", "an AWS key has an id too, so it can't be rotated; set the whole secret again");
        }
        if (privateKey != null) {
            return githubApp(RsaKeys.normalize("value", value));
        }
        String line = checkLine("value", value);
        if (text != null) {
            return fixed(line);
        }
        return refreshToken != null ? oauth(clientSecret, line) : oauth(line, null);
    }

    static String checkLine(String field, String value) {
        String stripped = value.strip();
        if (stripped.isEmpty() || stripped.length() > MAX_LENGTH || !stripped.matches("[ -~]*")) {
            throw invalid(
                    field,
                    "must be one line of 1 to %d printable ASCII characters, to fit in a header".formatted(MAX_LENGTH));
        }
        return stripped;
    }

    @Override
    public String toString() {
        return "(hidden)";
    }
}
