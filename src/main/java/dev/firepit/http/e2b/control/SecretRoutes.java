package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.RequestLimits;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** E2B's secrets, which are the same as the native ones but bound to no host. */
@Singleton
final class SecretRoutes {
    private final SecretService secrets;

    SecretRoutes(SecretService secrets) {
        this.secrets = secrets;
    }

    void create(HttpExchange exchange) {
        E2bFields body = E2bFields.of(exchange);
        String name = body.requiredText("name").toLowerCase(Locale.ROOT);
        String value = body.requiredText("value");
        Map<String, String> labels = labels(body);
        body.refuseTheRest();
        E2bJson.send(exchange, 201, document(secrets.create(exchange.tenant(), name, value, labels)));
    }

    void list(HttpExchange exchange) {
        String after = E2bJson.query(exchange.request(), "nextToken").orElse("");
        int limit = Math.max(1, E2bJson.limit(exchange.request()));
        List<Secret.Description> rest = secrets.list(exchange.tenant()).stream()
                .filter(secret -> secret.name().compareTo(after) > 0)
                .toList();
        E2bJson.sendPage(
                exchange,
                rest.stream().limit(limit).map(SecretRoutes::document),
                rest.size() > limit ? rest.get(limit - 1).name() : null);
    }

    void get(HttpExchange exchange, String idOrName) {
        E2bJson.send(exchange, 200, document(find(exchange, idOrName)));
    }

    void update(HttpExchange exchange, String idOrName) {
        E2bFields body = E2bFields.of(exchange);
        Secret.Description old = find(exchange, idOrName);
        String value = body.requiredText("value");
        Map<String, String> labels = body.has("metadata") ? labels(body) : old.labels();
        body.refuseTheRest();
        E2bJson.send(exchange, 200, document(secrets.put(exchange.tenant(), old.name(), old.binding(), value, labels)));
    }

    void delete(HttpExchange exchange, String idOrName) {
        secrets.delete(exchange.tenant(), find(exchange, idOrName).name());
        E2bJson.sendNothing(exchange);
    }

    private Secret.Description find(HttpExchange exchange, String idOrName) {
        return secrets.list(exchange.tenant()).stream()
                .filter(secret -> idOf(secret).equals(idOrName) || secret.name().equals(idOrName))
                .findFirst()
                .orElseGet(() -> secrets.describe(exchange.tenant(), idOrName.toLowerCase(Locale.ROOT)));
    }

    private static Map<String, String> labels(E2bFields body) {
        Map<String, String> labels = body.map("metadata");
        RequestLimits.checkLabels(labels);
        return labels;
    }

    /** The placeholder's digits are random, and last as long as the secret. */
    private static String idOf(Secret.Description secret) {
        return "sec_" + secret.placeholder().substring(secret.placeholder().lastIndexOf('-') + 1);
    }

    private static ObjectNode document(Secret.Description secret) {
        return E2bJson.object()
                .put("secretID", idOf(secret))
                .put("name", secret.name())
                .put("currentVersion", secret.version())
                .put("createdAt", secret.createdAt().toString())
                .put("updatedAt", secret.updatedAt().toString())
                .set("metadata", E2bJson.tree(secret.labels()));
    }
}
