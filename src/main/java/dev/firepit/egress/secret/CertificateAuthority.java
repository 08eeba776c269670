package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.rule.HostName;
import jakarta.inject.Singleton;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;

/**
 * The installation's CA, which is created at the first start. Guests trust it, and that trust is part of their
 * snapshots.
 */
@Singleton
public final class CertificateAuthority {
    private static final String LABEL = "authority";

    private final X509Certificate certificate;
    private final PrivateKey key;

    CertificateAuthority(Vault vault, AuthorityTable table) throws GeneralSecurityException {
        if (table.find().isEmpty()) {
            KeyPair keys = Certificates.newKeys();
            table.insert(new AuthorityTable.Row(
                    Certificates.pem(Certificates.authority(keys)),
                    vault.seal(LABEL, keys.getPrivate().getEncoded())));
        }
        AuthorityTable.Row row = table.find().orElseThrow();
        certificate = Certificates.read(row.certificate().getBytes(US_ASCII)).getFirst();
        key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(vault.open(LABEL, row.sealedKey())));
    }

    public X509Certificate certificate() {
        return certificate;
    }

    public String pem() {
        return Certificates.pem(certificate);
    }

    X509Certificate issue(HostName host, PublicKey subjectKey) {
        return Certificates.leaf(host, subjectKey, certificate, key);
    }

    X509Certificate issuePeer(PublicKey subjectKey) {
        return Certificates.peer(subjectKey, certificate, key);
    }
}
