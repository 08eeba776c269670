package dev.firepit.egress.gateway;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_GATEWAY;
import static io.netty.handler.codec.http.HttpResponseStatus.FORBIDDEN;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.secret.AwsSigner;
import dev.firepit.egress.secret.Credential;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.TokenEndpoint;
import dev.firepit.egress.secret.TokenRenewer;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.concurrent.Future;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The credentials of one request that goes over verified TLS. Before the gateway connects, this waits for the tokens that
 * must be renewed and for a body that must be hashed. Then it adds the credentials to the request.
 */
final class RequestCredentials {
    private static final Duration MAX_RENEWAL_WAIT = Duration.ofSeconds(30);

    /** What the request would carry, going by the secrets as they are at one moment. */
    private record Selection(
            List<Credential> added,
            List<TokenEndpoint> endpoints,
            @Nullable AwsSigner signer) {
        List<Secret> secrets() {
            var secrets = new ArrayList<Secret>();
            added.forEach(credential -> secrets.addAll(credential.secrets()));
            if (signer != null) {
                secrets.add(signer.secret());
            }
            return secrets;
        }
    }

    private final Gateway gateway;
    private final HttpRequestLoop requestLoop;
    private final ChannelEnd guest;
    private final HttpRequest request;
    private final Flow flow;
    private final long askedAt = System.currentTimeMillis();
    private final CompletableFuture<Boolean> abandoned = new CompletableFuture<>();
    private @Nullable WholeBody body;
    private @Nullable Future<?> waitTimer;
    private @Nullable LocalReply waitFailure;
    private boolean waiting;
    private List<Secret> sent = List.of();

    RequestCredentials(Gateway gateway, HttpRequestLoop requestLoop, ChannelEnd guest, HttpRequest request, Flow flow) {
        this.gateway = gateway;
        this.requestLoop = requestLoop;
        this.guest = guest;
        this.request = request;
        this.flow = flow;
    }

    /** Returns whether the request can go on. If not, the relay runs again once it may. */
    boolean prepare() throws LocalReply, DeniedException {
        if (waitFailure != null) {
            throw waitFailure;
        }
        if (waiting) {
            return false;
        }
        List<Credential> credentials =
                gateway.evaluator().credentialsFor(flow.attempt().host());
        if (credentials.isEmpty() && body == null) {
            return true;
        }
        Selection selection = select(credentials);
        if (!selection.endpoints.isEmpty()) {
            if (readBody()) {
                throw LocalReply.renewal(endpointNamedInBody(selection.endpoints));
            }
            return false;
        }
        boolean needsBody = selection.signer != null && selection.signer.needsBodyHash();
        return areUsable(selection.secrets()) && ((!needsBody && body == null) || readBody());
    }

    private Selection select(List<Credential> credentials) throws LocalReply {
        ConnectionAttempt attempt = flow.attempt();
        var added = new ArrayList<Credential>();
        var endpoints = new ArrayList<TokenEndpoint>();
        var awsKeys = new ArrayList<Secret>();
        for (Credential credential : credentials) {
            if (!credential.isBoundTo(attempt)) {
                continue;
            }
            if (credential instanceof TokenEndpoint endpoint) {
                endpoints.add(endpoint);
            } else if (isAwsKey(credential)) {
                awsKeys.addAll(credential.secrets());
            } else if (CredentialInjector.hasPlaceFor(credential, request)) {
                added.add(credential);
            }
        }
        try {
            AwsSigner signer = awsKeys.isEmpty()
                    ? null
                    : AwsSigner.of(awsKeys, request, attempt).orElse(null);
            return new Selection(added, endpoints, signer);
        } catch (AwsSigner.UnsignableException e) {
            throw unsignable(e);
        }
    }

    private static LocalReply unsignable(AwsSigner.UnsignableException cause) {
        return LocalReply.error(FORBIDDEN, "not_signable", String.valueOf(cause.getMessage()));
    }

    private boolean readBody() throws LocalReply, DeniedException {
        if (body == null) {
            body = new WholeBody(requestLoop, guest, request, gateway.bodyBudget(), flow);
        }
        return body.read();
    }

    /** Several of the sandbox's secrets may come from one provider. */
    private TokenEndpoint endpointNamedInBody(List<TokenEndpoint> endpoints) {
        String text = body == null ? "" : body.text();
        return endpoints.stream()
                .filter(endpoint -> endpoint.isNamedIn(text))
                .findFirst()
                .orElse(endpoints.getFirst());
    }

    private boolean areUsable(List<Secret> secrets) throws LocalReply {
        for (Secret secret : secrets) {
            switch (gateway.shared().renewer().prepare(secret, askedAt)) {
                case TokenRenewer.Usable _ -> {}
                case TokenRenewer.Unusable(boolean expired, String explanation) ->
                    throw expired
                            ? LocalReply.error(FORBIDDEN, "secret_expired", explanation)
                            : renewalFailed(explanation);
                case TokenRenewer.Renewing(CompletableFuture<Boolean> renewal) -> {
                    await(secret.name(), renewal);
                    return false;
                }
            }
        }
        cancelTimer();
        return true;
    }

    private void await(String secret, CompletableFuture<Boolean> renewal) {
        waiting = true;
        if (waitTimer == null) {
            waitTimer = gateway.schedule(
                    MAX_RENEWAL_WAIT,
                    () -> endWait(renewalFailed("the secret '%s' wasn't renewed within %d seconds"
                            .formatted(secret, MAX_RENEWAL_WAIT.toSeconds()))));
        }
        // Once the request is abandoned, anyOf takes its callback off the renewal, which may last for minutes.
        var _ = CompletableFuture.anyOf(renewal, abandoned)
                .whenCompleteAsync(
                        (_, failure) -> endWait(
                                failure == null
                                        ? null
                                        : renewalFailed("the secret '%s' couldn't be renewed; the server's log says why"
                                                .formatted(secret))),
                        gateway.loop());
    }

    /** Call this if the request won't be sent, so that a slow renewal doesn't keep it in memory. */
    void abandon() {
        abandoned.complete(true);
        cancelTimer();
    }

    private void endWait(@Nullable LocalReply failure) {
        if (abandoned.isDone()) {
            return;
        }
        waiting = false;
        waitFailure = waitFailure != null ? waitFailure : failure;
        if (!flow.isEnded()) {
            requestLoop.relay().run();
        }
        if (flow.isEnded()) {
            cancelTimer();
        }
    }

    private void cancelTimer() {
        if (waitTimer != null) {
            waitTimer.cancel(false);
            waitTimer = null;
        }
    }

    private static LocalReply renewalFailed(String explanation) {
        return LocalReply.error(BAD_GATEWAY, "renewal_failed", explanation);
    }

    /**
     * Adds the credentials, which the caller has just read again, and signs the request last. Returns whether it is a
     * request to S3, and the host has no credentials but AWS keys.
     */
    boolean addTo(List<Credential> credentials) throws LocalReply {
        if (credentials.isEmpty()) {
            return false;
        }
        Selection selection = select(credentials);
        sent = selection.secrets();
        long now = System.currentTimeMillis();
        var names = new ArrayList<String>();
        for (Secret secret : sent) {
            if (secret.description().binding().hasExpired(now)
                    || (secret.tokenEndpoint() != null && !secret.hasText())) {
                throw renewalFailed("the secret '%s' changed while the gateway was connecting; send it again"
                        .formatted(secret.name()));
            }
        }
        for (Credential credential : selection.added) {
            CredentialInjector.inject(credential, flow.attempt(), request);
            names.add(credential.name());
        }
        AwsSigner signer = selection.signer;
        if (signer != null) {
            try {
                signer.sign(body == null ? null : body.sha256(), Clock.systemUTC());
            } catch (AwsSigner.UnsignableException e) {
                throw unsignable(e);
            }
            names.add(signer.secret().name());
        }
        flow.setInjectedSecrets(names);
        return signer != null && signer.isForS3() && credentials.stream().allMatch(RequestCredentials::isAwsKey);
    }

    private static boolean isAwsKey(Credential credential) {
        return credential instanceof Secret secret
                && secret.description().binding().aws() != null;
    }

    /** Gives up the body, if it was read and the request has one apart from its head. */
    @Nullable
    LastHttpContent takeBody() {
        WholeBody taken = body;
        body = null;
        return taken == null || request instanceof LastHttpContent ? null : taken.toContent();
    }

    /** Call this when the server has answered 401. */
    void reportRejection() {
        sent.forEach(gateway.shared().renewer()::reportRejection);
    }
}
