package dev.firepit.http.e2b.envd;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.HostFiles;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxService;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Optional;
import java.util.function.Predicate;

/** Checks the signed URLs that clients make from a sandbox's token. */
@Singleton
final class UrlSignatures {
    private final KeyedLocks<Boolean> searching = new KeyedLocks<>(
            new WaitLimit(Duration.ofSeconds(10), ErrorCode.NOT_READY, "try again, or name the sandbox in the request"),
            _ -> "the checks of other signed URLs");
    private final SandboxService sandboxes;
    private final SandboxTokens tokens;

    UrlSignatures(SandboxService sandboxes, SandboxTokens tokens) {
        this.sandboxes = sandboxes;
        this.tokens = tokens;
    }

    /** The sandbox whose token signed the request. If the request names none, every one is tried. */
    SandboxId signer(HttpServerRequest request, Optional<SandboxId> named) {
        // Some clients leave a plus unescaped.
        byte[] given = E2bJson.query(request, "signature")
                .orElseThrow(() -> unauthorized("the sandbox's access token, or a signature, is missing or wrong"))
                .replace(' ', '+')
                .getBytes(UTF_8);
        Optional<Long> expiry = E2bJson.number(request, "signature_expiration");
        String before = "%s:%s:%s:"
                .formatted(
                        E2bJson.query(request, "path").orElse(""),
                        request.method().name().equals("GET") ? "read" : "write",
                        E2bJson.query(request, "username").orElse(""));
        String after = expiry.map(second -> ":" + second).orElse("");
        Predicate<String> signed =
                id -> MessageDigest.isEqual(given, sign(before + tokens.of(SandboxTokens.Use.ACCESS, id) + after));
        SandboxId signer = (named.isPresent() ? named.filter(id -> signed.test(id.value())) : search(signed))
                .orElseThrow(() -> unauthorized("invalid signature"));
        if (expiry.filter(second -> second < Instant.now().getEpochSecond()).isPresent()) {
            throw unauthorized("signature is already expired");
        }
        return signer;
    }

    /** Searches run one at a time, because they need no credential and each costs one hash for every sandbox. */
    private Optional<SandboxId> search(Predicate<String> signed) {
        try (var _ = searching.lockInterruptibly(true)) {
            return sandboxes.ids().stream().filter(signed).findFirst().map(sandboxes::locate);
        }
    }

    private static byte[] sign(String text) {
        byte[] digest = HexFormat.of().parseHex(HostFiles.sha256(text.getBytes(UTF_8)));
        return ("v1_" + Base64.getEncoder().withoutPadding().encodeToString(digest)).getBytes(UTF_8);
    }

    private static FirepitException unauthorized(String message) {
        return new FirepitException(ErrorCode.UNAUTHORIZED, message);
    }
}
