package dev.firepit.sandbox.preview;

import static dev.firepit.base.error.ErrorCode.FORBIDDEN;
import static dev.firepit.base.error.ErrorCode.LINK_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.base.catalog.sandbox.PreviewLinkTable;
import dev.firepit.base.catalog.sandbox.PreviewLinkTable.Row;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxService;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Makes, checks and revokes preview links. A link's token is its id and expiry, signed with the master key, so a forged
 * or expired one is refused without a query. Its row says which port it opens, and goes when it is revoked.
 */
@Singleton
public final class PreviewLinkService {
    public static final int DEFAULT_TTL_SECONDS = 3600;

    private static final int MAX_TTL_SECONDS = 30 * 24 * 3600;
    private static final int MAX_LINKS = 256;
    private static final int EXPIRY_RADIX = 36;
    private static final Pattern TOKEN = Pattern.compile("(?<signed>(?<id>[a-z0-9]+)-(?<expiry>[a-z0-9]+))_[0-9a-f]+");

    /** A new link, with the token that only its maker gets. */
    public record Issued(Row link, String token) {}

    /** One request that a link has admitted. Close it when the request ends. */
    public final class Visit implements AutoCloseable {
        private final String link;
        private final Instant expiresAt;
        private final Runnable onRevoked;

        private Visit(String link, Instant expiresAt, Runnable onRevoked) {
            this.link = link;
            this.expiresAt = expiresAt;
            this.onRevoked = onRevoked;
        }

        public Instant expiresAt() {
            return expiresAt;
        }

        @Override
        public void close() {
            visits.remove(this);
        }
    }

    private final PreviewLinkTable table;
    private final SandboxService sandboxes;
    private final SandboxTokens tokens;

    /** In a fleet, a sandbox's visits and the revocation of its links are both served by the host that has it. */
    private final Set<Visit> visits = ConcurrentHashMap.newKeySet();

    PreviewLinkService(PreviewLinkTable table, SandboxService sandboxes, SandboxTokens tokens) {
        this.table = table;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
    }

    /** Works in any state, and whether or not anything listens on the port. */
    public Issued create(SandboxId sandbox, int port, int ttlSeconds) {
        RequestLimits.checkRange("ttlSeconds", ttlSeconds, 1, MAX_TTL_SECONDS);
        var _ = sandboxes.get(sandbox);
        Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
        var link = new Row(Ids.next(), sandbox.value(), port, now, now.plusSeconds(ttlSeconds));
        if (!table.insert(
                link,
                MAX_LINKS,
                () -> new FirepitException(SANDBOX_NOT_FOUND, "sandbox %s was just deleted".formatted(sandbox)))) {
            throw new FirepitException(
                    QUOTA_EXCEEDED,
                    "sandbox %s has %d preview links, which is its limit; revoke one of those that `%s` lists"
                            .formatted(sandbox, MAX_LINKS, Hint.command("preview ls " + sandbox)));
        }
        RequestContext.recordCreated(link.id());
        String signed = link.id() + "-" + Long.toString(link.expiresAt().toEpochMilli(), EXPIRY_RADIX);
        return new Issued(link, tokens.of(SandboxTokens.Use.PREVIEW, signed));
    }

    public List<Row> list(SandboxId sandbox) {
        var _ = sandboxes.get(sandbox);
        return table.validFor(sandbox.value());
    }

    /** Revokes a link, and ends the requests and WebSockets that it has admitted. */
    public void revoke(SandboxId sandbox, String id) {
        var _ = sandboxes.get(sandbox);
        if (!table.delete(sandbox.value(), id)) {
            throw new FirepitException(
                    LINK_NOT_FOUND,
                    "sandbox %s has no preview link '%s'; `%s` lists them"
                            .formatted(sandbox, id, Hint.command("preview ls " + sandbox)));
        }
        visits.stream().filter(visit -> visit.link.equals(id)).forEach(visit -> visit.onRevoked.run());
    }

    /**
     * Admits a request that came with a link's token, or refuses it as {@code FORBIDDEN} in words for the visitor.
     *
     * @param onRevoked runs if the link is revoked during the visit, and must not block
     */
    public Visit admit(String token, SandboxId sandbox, int port, Runnable onRevoked) {
        Matcher parts = TOKEN.matcher(token);
        if (!parts.matches() || !tokens.accepts(SandboxTokens.Use.PREVIEW, parts.group("signed"), token)) {
            throw refusal("This preview link isn't valid; check that you copied all of it");
        }
        Instant expiresAt = Instant.ofEpochMilli(Long.parseLong(parts.group("expiry"), EXPIRY_RADIX));
        if (!expiresAt.isAfter(Instant.now())) {
            throw refusal("This preview link has expired; ask for a new one");
        }
        try (var undo = new Undo()) {
            // It is registered before the row is read, so that no revocation can fall between the two.
            var visit = new Visit(parts.group("id"), expiresAt, onRevoked);
            visits.add(visit);
            undo.add(visit::close);
            Row link = table.find(visit.link)
                    .orElseThrow(() -> refusal("This preview link has been revoked; ask for a new one"));
            if (!link.sandbox().equals(sandbox.value())) {
                throw refusal("This preview link is for another sandbox; ask for one for this sandbox");
            }
            if (link.port() != port) {
                throw refusal("This preview link is for another port; ask for one for port " + port);
            }
            undo.dismiss();
            return visit;
        }
    }

    private static FirepitException refusal(String message) {
        return new FirepitException(FORBIDDEN, message);
    }
}
