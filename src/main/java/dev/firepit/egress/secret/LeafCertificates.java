package dev.firepit.egress.secret;

import dev.firepit.base.rule.HostName;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * Issues and caches certificates from the installation's CA as TLS handshakes need them. They all share one key pair,
 * which exists only in this process.
 */
public final class LeafCertificates extends X509ExtendedKeyManager {
    private static final int MAX_CERTIFICATES = 1024;

    private record Leaf(X509Certificate certificate, Instant renewAt) {}

    private final BiFunction<String, PublicKey, X509Certificate> issuer;
    private final Function<SSLEngine, String> hostOf;
    private final KeyPair keys = Certificates.newKeys();
    private final LinkedHashMap<String, Leaf> issued = new LinkedHashMap<>(16, 0.75f, true);

    private LeafCertificates(
            BiFunction<String, PublicKey, X509Certificate> issuer, Function<SSLEngine, String> hostOf) {
        this.hostOf = hostOf;
        this.issuer = issuer;
    }

    @Override
    public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
        return keyType.equals(keys.getPublic().getAlgorithm()) ? hostOf.apply(engine) : null;
    }

    @Override
    public @Nullable String chooseEngineClientAlias(String[] keyTypes, Principal[] issuers, SSLEngine engine) {
        return List.of(keyTypes).contains(keys.getPublic().getAlgorithm()) ? hostOf.apply(engine) : null;
    }

    @Override
    public synchronized X509Certificate[] getCertificateChain(String host) {
        Leaf leaf = issued.get(host);
        if (leaf == null || leaf.renewAt.isBefore(Instant.now())) {
            leaf = new Leaf(
                    issuer.apply(host, keys.getPublic()), Instant.now().plus(Certificates.LEAF_LIFETIME.dividedBy(2)));
            issued.put(host, leaf);
            if (issued.size() > MAX_CERTIFICATES) {
                issued.pollFirstEntry();
            }
        }
        return new X509Certificate[] {leaf.certificate};
    }

    @Override
    public PrivateKey getPrivateKey(String host) {
        return keys.getPrivate();
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return null;
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return null;
    }

    /** For both ends of a connection between a fleet's hosts. */
    public static SSLContext peerContext(CertificateAuthority authority) {
        var keyManager = new LeafCertificates((_, key) -> authority.issuePeer(key), _ -> Certificates.PEER_NAME);
        return Certificates.clientContext(List.of(authority.certificate()), new KeyManager[] {keyManager});
    }

    /** A TLS server's context. {@code hostOf} gives the name or address that a handshake's certificate is for. */
    public static SSLContext serverContext(CertificateAuthority authority, Function<SSLEngine, String> hostOf) {
        try {
            var context = SSLContext.getInstance("TLS");
            var keyManager = new LeafCertificates(
                    (host, key) -> authority.issue(HostName.parse(host).orElseThrow(), key), hostOf);
            context.init(new KeyManager[] {keyManager}, new TrustManager[0], null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has TLS", e);
        }
    }
}
