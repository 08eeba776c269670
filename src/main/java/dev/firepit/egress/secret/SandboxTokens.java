package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.inject.Singleton;
import java.security.MessageDigest;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * Issues and verifies sandboxes' tokens. Each is derived from the master key and an id, so none is stored, and none is
 * ever in a guest.
 */
@Singleton
public final class SandboxTokens {
    private static final int TOKEN_BYTES = 24;
    private static final String SEPARATOR = "_";

    /** What a token gives access to. The constants' names are part of the derivation, so they must not change. */
    public enum Use {
        /** Commands and files. */
        ACCESS,
        /** Ports that aren't public. */
        PORTS,
        /** One private port, in a browser. The link's id and expiry take the place of the sandbox's id. */
        PREVIEW,
        /** One upload for a build. A text that identifies the upload takes the place of the sandbox's id. */
        UPLOAD,
        /** A volume's files. Its id takes the place of the sandbox's. */
        VOLUME
    }

    private final Vault vault;

    SandboxTokens(Vault vault) {
        this.vault = vault;
    }

    public String of(Use use, String sandbox) {
        return sandbox
                + SEPARATOR
                + HexFormat.of().formatHex(vault.derive("token " + use.name() + " " + sandbox), 0, TOKEN_BYTES);
    }

    public boolean accepts(Use use, String sandbox, @Nullable String token) {
        return token != null && MessageDigest.isEqual(of(use, sandbox).getBytes(UTF_8), token.getBytes(UTF_8));
    }

    /** Returns the sandbox that a token claims to be for, without verifying the token. */
    public static String sandboxOf(String token) {
        return token.split(SEPARATOR, -1)[0];
    }
}
