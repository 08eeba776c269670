package dev.firepit.egress.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.sandbox.DescribedEvent;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.telemetry.Cause;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The secrets, bodies and symmetric signatures of the Standard Webhooks specification. */
final class StandardWebhooks {
    private static final String SECRET_PREFIX = "whsec_";
    private static final int SECRET_BYTES = 32;

    private StandardWebhooks() {}

    static String newSecret() {
        var key = new byte[SECRET_BYTES];
        new SecureRandom().nextBytes(key);
        return SECRET_PREFIX + Base64.getEncoder().encodeToString(key);
    }

    /** Its {@code data} is the event as the native API lists it, with the sandbox's name, template and labels. */
    static String body(DescribedEvent described) {
        EventTable.Row event = described.event();
        ObjectNode body = StoredJson.MAPPER
                .createObjectNode()
                .put("type", event.kind())
                .put("timestamp", event.time().toString());
        ObjectNode data = body.putObject("data")
                .put("number", event.number())
                .put("time", event.time().toString())
                .put("sandbox", event.sandbox())
                .put("kind", event.kind())
                .put("detail", event.detail())
                .put("name", described.name())
                .put("template", described.template());
        data.set("labels", StoredJson.MAPPER.valueToTree(described.labels()));
        event.details()
                .forEach((name, value) -> data.withObjectProperty("details").put(name, value));
        Cause cause = event.cause();
        if (cause != null) {
            data.putObject("cause")
                    .put("type", cause.type())
                    .put("request", cause.request())
                    .put("keyId", cause.keyId())
                    .put("keyName", cause.keyName())
                    .removeNulls();
        }
        data.removeNulls();
        return body.toString();
    }

    /** Signs with each of the secrets. The message's id is the same at every attempt. */
    static Map<String, String> headers(
            String webhook, EventTable.Row event, Instant now, String body, List<String> secrets) {
        // The time is part of it because numbers are used again after a backup has been restored.
        String id = "msg_" + webhook + "_" + event.number() + "_" + event.time().toEpochMilli();
        String timestamp = String.valueOf(now.getEpochSecond());
        String signed = id + "." + timestamp + "." + body;
        return Map.of(
                "webhook-id", id,
                "webhook-timestamp", timestamp,
                "webhook-signature",
                        secrets.stream()
                                .map(secret -> "v1," + sign(secret, signed))
                                .collect(joining(" ")));
    }

    private static String sign(String secret, String content) {
        try {
            byte[] key = Base64.getDecoder().decode(secret.substring(SECRET_PREFIX.length()));
            var mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            return Base64.getEncoder().encodeToString(mac.doFinal(content.getBytes(UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has HMAC", e);
        }
    }
}
