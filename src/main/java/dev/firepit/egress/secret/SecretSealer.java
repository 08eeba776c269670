package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.host.StoredJson;
import jakarta.inject.Singleton;
import java.util.Collections;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Seals secrets and their tokens for the catalog, and opens them again. Each label includes the binding, so someone who
 * can write to the catalog still can't send a value elsewhere.
 */
@Singleton
final class SecretSealer {
    private final Vault vault;

    SecretSealer(Vault vault) {
        this.vault = vault;
    }

    String sealValue(TenantId tenant, String name, SecretBinding binding, SecretValue value) {
        byte[] plain = value.text() != null ? value.text().getBytes(US_ASCII) : StoredJson.bytes(value);
        return vault.seal(valueLabel(tenant, name, binding, Columns.json(binding)), plain);
    }

    String sealToken(Secret secret, MintedToken token) {
        String label =
                tokenLabel(secret.tenant(), secret.name(), secret.description().binding(), secret.value());
        return vault.seal(label, StoredJson.bytes(token));
    }

    /** Empty, with a line in the log, if the row is damaged. */
    Optional<Secret> open(SecretTable.Stored stored) {
        return DamagedRows.readOrLog("secret " + stored.row().name(), () -> decrypt(stored));
    }

    private Secret decrypt(SecretTable.Stored stored) {
        SecretTable.Row row = stored.row();
        SecretBinding binding = StoredJson.ofColumn(row.binding(), SecretBinding.class);
        String plain = new String(
                vault.open(valueLabel(row.tenant(), row.name(), binding, row.binding()), row.sealedValue()), UTF_8);
        SecretValue value = binding.kind() == SecretBinding.Kind.VALUE
                ? SecretValue.fixed(plain)
                : StoredJson.ofColumn(plain, SecretValue.class);
        String sealedToken = stored.token().sealed();
        String status = stored.token().status();
        MintedToken token = MintedToken.NONE;
        RenewalStatus renewal = RenewalStatus.NEW;
        if (binding.tokenUrl().isPresent() && sealedToken != null && status != null) {
            // A token that can't be read is as good as none, and the next renewal replaces it.
            String label = tokenLabel(row.tenant(), row.name(), binding, value);
            token = DamagedRows.readOrElse(
                    () -> StoredJson.ofColumn(new String(vault.open(label, sealedToken), UTF_8), MintedToken.class),
                    token);
            renewal = DamagedRows.readOrElse(() -> StoredJson.ofColumn(status, RenewalStatus.class), renewal);
        }
        var description = new Secret.Summary(
                row.name(),
                binding,
                row.placeholder(),
                row.version(),
                Collections.unmodifiableMap(new TreeMap<>(row.labels())),
                row.createdAt(),
                row.updatedAt(),
                renewal);
        return new Secret(stored, description, value, token);
    }

    /**
     * A release that knows only fixed, lasting secrets must fail to open any other. It would ignore the expiry, or send a
     * client secret as a bearer token.
     */
    private static String valueLabel(TenantId tenant, String name, SecretBinding binding, String bindingJson) {
        return (binding.plain() ? "secret " : "secret-2 ") + tenant + " " + name + " " + bindingJson;
    }

    /** A token opens only beside the value from which it was minted. */
    private static String tokenLabel(TenantId tenant, String name, SecretBinding binding, SecretValue value) {
        return "token " + tenant + " " + name + " " + Columns.json(binding.expiringAt(null)) + Columns.json(value);
    }
}
