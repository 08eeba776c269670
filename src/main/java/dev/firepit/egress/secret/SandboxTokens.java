package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.inject.Singleton;
import java.security.MessageDigest;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Sandboxes' tokens. Each follows from the master key and an id, so none is stored, and none is ever in a guest. */
@Singleton
public final class SandboxTokens {
    private static final int BYTES = 24;
    private static final String SEPARATOR = "_";

    public enum Use {
        /** Commands and files. */
        ACCESS,
        /** Ports that aren't public. */
        PORTS,
        /** One upload for a build, in a sandbox's place. */
        UPLOAD
    }

    private final Vault vault;

    SandboxTokens(Vault vault) {
        this.vault = vault;
    }

    public String of(Use use, String sandbox) {
        return sandbox
                + SEPARATOR
                + HexFormat.of().formatHex(vault.derive("token " + use.name() + " " + sandbox), 0, BYTES);
    }

    public boolean accepts(Use use, String sandbox, @Nullable String token) {
        return token != null && MessageDigest.isEqual(of(use, sandbox).getBytes(UTF_8), token.getBytes(UTF_8));
    }

    /** The sandbox that a token claims to be for, which proves nothing. */
    public static String sandboxOf(String token) {
        return token.split(SEPARATOR, -1)[0];
    }
}
