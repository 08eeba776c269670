package dev.firepit.egress.policy;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.ConnectionAttempt.Kind;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import java.util.List;
import java.util.Optional;

/** Tells what a sandbox's present policy would say to an attempt that its egress log shows as refused. */
public record EgressRecheck(NetworkPolicy policy, PolicyEvaluator evaluator) {
    /** Returns empty if the line isn't a refusal that a change of the policy could have lifted. */
    public Optional<Decision> decide(EgressLogEntry line) {
        // A deny rule may have matched an address that the name resolved to, which the line doesn't hold.
        boolean denialLifted = Decision.Reason.DENIED.wireName().equals(line.reason())
                && line.rule() != null
                && !policy.deny().contains(line.rule());
        if (line.wouldAllow() == null && !denialLifted) {
            return Optional.empty();
        }
        boolean isPrivate = Decision.Reason.PRIVATE_ADDRESS.wireName().equals(line.reason());
        return HostName.parse(line.host())
                .map(host -> evaluator.decide(attemptOf(line, host)))
                .filter(now -> !(isPrivate
                        && now instanceof Decision.Allowed allowed
                        && allowed.rule().isForAnyHost()));
    }

    private static ConnectionAttempt attemptOf(EgressLogEntry line, HostName host) {
        Kind kind = switch (line.protocol()) {
            case "dns" -> Kind.CONTACT;
            case "udp" -> Kind.UDP;
            case "http", "https" -> Kind.HTTP;
            // Either a handshake that the client broke off, or TCP inside TLS, for which a bare name isn't enough.
            case "tls" -> line.host().equals(line.wouldAllow()) ? Kind.CONTACT : Kind.TCP;
            default -> Kind.TCP;
        };
        return new ConnectionAttempt(
                kind,
                host.isAddress() ? null : host,
                host.isAddress()
                        ? host
                        : Optional.ofNullable(line.address())
                                .flatMap(HostName::parse)
                                .orElse(null),
                line.port(),
                line.method() == null ? List.of() : List.of(line.method()),
                line.path() == null ? null : new RequestPath(line.path()));
    }
}
