package dev.firepit.lab;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Makes secrets and header rules for {@code a.test}, and finds out which of them a sandbox sends there. */
public final class SecretProbe {
    private SecretProbe() {}

    /** Makes or replaces a secret that is sent in the header of its own name. */
    public static void put(LabClient api, String name, String value) {
        api.putJson(
                        "/secrets/" + name,
                        Map.of("value", value, "hosts", List.of("a.test"), "header", name + ": {secret}"))
                .expect(200);
    }

    /** E2B's network options that allow the host alone, and set these headers. */
    public static Map<String, Object> headerRules(Map<String, String> headers) {
        var rules = Map.of("a.test", List.of(Map.of("transform", Map.of("headers", headers))));
        return Map.of("allowOut", List.of("a.test"), "denyOut", List.of("0.0.0.0/0"), "rules", rules);
    }

    /** Does what E2B's {@code updateNetwork} does. */
    public static void updateAsE2b(LabSandbox sandbox, Map<String, ?> options) {
        LabClient api = sandbox.api();
        api.send(api.requestAtRoot("PUT", sandbox.path("/network"), options)).expect(204);
    }

    /** Makes one request from the sandbox, and returns the headers with this prefix that arrived. */
    public static Map<String, String> sentBy(LabSandbox sandbox, Internet internet, String prefix) {
        internet.takeEvents();
        sandbox.run("curl", "--silent", "--fail", "https://a.test/");
        return arrived(internet, prefix);
    }

    /** The headers with this prefix in the latest request, of which there must be one. */
    public static Map<String, String> arrived(Internet internet, String prefix) {
        var headers = new HashMap<String, String>();
        internet.takeEvents("http").getLast().path("headers").forEachEntry((name, value) -> {
            if (name.startsWith(prefix)) {
                headers.put(name, value.asText());
            }
        });
        return headers;
    }
}
