package dev.firepit.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.sandbox.Limits;
import dev.firepit.secret.Secret;
import dev.firepit.secret.Secrets;
import dev.firepit.web.Exchange;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** E2B's secrets, which are the same as the native ones but bound to no host. */
@Singleton
final class SecretRoutes {
    private final Secrets secrets;

    SecretRoutes(Secrets secrets) {
        this.secrets = secrets;
    }

    void create(Exchange exchange) {
        Fields body = Fields.of(exchange);
        String name = body.requiredText("name").toLowerCase(Locale.ROOT);
        String value = body.requiredText("value");
        Map<String, String> labels = labels(body);
        body.refuseTheRest();
        Wire.send(exchange, 201, document(secrets.create(exchange.tenant(), name, value, labels)));
    }

    void list(Exchange exchange) {
        String after = Wire.query(exchange.request(), "nextToken").orElse("");
        int limit = Math.max(1, Wire.limit(exchange.request()));
        List<Secret.Description> rest = secrets.list(exchange.tenant()).stream()
                .filter(secret -> secret.name().compareTo(after) > 0)
                .toList();
        Wire.sendPage(
                exchange,
                rest.stream().limit(limit).map(SecretRoutes::document),
                rest.size() > limit ? rest.get(limit - 1).name() : null);
    }

    void get(Exchange exchange, String idOrName) {
        Wire.send(exchange, 200, document(find(exchange, idOrName)));
    }

    void update(Exchange exchange, String idOrName) {
        Fields body = Fields.of(exchange);
        Secret.Description old = find(exchange, idOrName);
        String value = body.requiredText("value");
        Map<String, String> labels = body.has("metadata") ? labels(body) : old.labels();
        body.refuseTheRest();
        Wire.send(exchange, 200, document(secrets.put(exchange.tenant(), old.name(), old.binding(), value, labels)));
    }

    void delete(Exchange exchange, String idOrName) {
        secrets.delete(exchange.tenant(), find(exchange, idOrName).name());
        Wire.sendNothing(exchange);
    }

    private Secret.Description find(Exchange exchange, String idOrName) {
        return secrets.list(exchange.tenant()).stream()
                .filter(secret -> idOf(secret).equals(idOrName) || secret.name().equals(idOrName))
                .findFirst()
                .orElseGet(() -> secrets.describe(exchange.tenant(), idOrName.toLowerCase(Locale.ROOT)));
    }

    private static Map<String, String> labels(Fields body) {
        Map<String, String> labels = body.map("metadata");
        Limits.checkLabels(labels);
        return labels;
    }

    /** The placeholder's digits are random, and last as long as the secret. */
    private static String idOf(Secret.Description secret) {
        return "sec_" + secret.placeholder().substring(secret.placeholder().lastIndexOf('-') + 1);
    }

    private static ObjectNode document(Secret.Description secret) {
        return Wire.object()
                .put("secretID", idOf(secret))
                .put("name", secret.name())
                .put("currentVersion", secret.version())
                .put("createdAt", secret.createdAt().toString())
                .put("updatedAt", secret.updatedAt().toString())
                .set("metadata", Wire.tree(secret.labels()));
    }
}
