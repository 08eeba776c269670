package dev.firepit.egress.secret;

import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * What the token endpoint has issued for a secret. It is stored sealed.
 *
 * @param previousAccessToken the one before, which may still be valid and so is still masked
 * @param refreshToken the latest one, if the provider has replaced the secret's own
 */
@RegisterForReflection
record MintedToken(
        @Nullable String accessToken,
        @Nullable String previousAccessToken,
        @Nullable String refreshToken) {
    static final MintedToken NONE = new MintedToken(null, null, null);

    MintedToken withAccessToken(String next) {
        return next.equals(accessToken) ? this : new MintedToken(next, accessToken, refreshToken);
    }

    MintedToken withRefreshToken(@Nullable String next) {
        return next == null ? this : new MintedToken(accessToken, previousAccessToken, next);
    }

    @Override
    public String toString() {
        return "(hidden)";
    }
}
