package dev.firepit.app.server;

import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.http.core.ConnectionLimiter;
import dev.firepit.http.core.NettyChannels;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.peer.PeerTls;
import io.vertx.core.Vertx;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Optional;

/**
 * Makes the server's port accept TLS as well as plain HTTP.
 *
 * @param peerTls a provider, because only a fleet's host needs a peer certificate
 */
@Singleton
record TlsPhase(
        PreparedHost host,
        CertificateAuthority authority,
        Provider<PeerTls> peerTls,
        SandboxDomain domain,
        ConnectionLimiter connections,
        Vertx vertx,
        BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        Optional<PemFiles> pemFiles = PemFiles.of(host.settings());
        pemFiles.ifPresent(files -> jobs.repeat("rereading the TLS files", 1000, files::reloadIfChanged));
        Optional<PeerTls> peers = host.isInFleet() ? Optional.of(peerTls.get()) : Optional.empty();
        new PortTls(pemFiles, peers, authority, domain, connections).install(NettyChannels.listeners(vertx));
    }
}
