package dev.firepit.reliability;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabClient;
import dev.firepit.lab.Reply;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Sets and deletes one secret. No route returns a secret's value, so each version is bound to a different host name. */
final class SecretWorker implements Worker {
    private static final String PATH = "/secrets/crash";
    private static final String ABSENT = "absent";

    /** Its calls are far quicker than the others', which it must not crowd out. */
    private static final Duration PAUSE = Duration.ofMillis(40);

    private final LabClient api;
    private final Random random;
    private String acknowledged = ABSENT;
    private String attempted = ABSENT;
    private int versions;

    SecretWorker(LabClient api, Random random) {
        this.api = api;
        this.random = random;
    }

    @Override
    public void step() {
        if (!acknowledged.equals(ABSENT) && random.nextInt(4) == 0) {
            attempted = ABSENT;
            api.delete(PATH).expect(204);
        } else {
            attempted = "v" + ++versions + ".example.test";
            api.putJson(PATH, Map.of("value", "for " + attempted, "hosts", List.of(attempted)))
                    .expect(200);
        }
        acknowledged = attempted;
        LockSupport.parkNanos(PAUSE.toNanos());
    }

    @Override
    public void check() {
        Reply reply = api.get(PATH);
        String found = reply.status() == 404
                ? ABSENT
                : reply.expect(200).json().at("/hosts/0").asText();
        assertThat(found).as("the secret").isIn(acknowledged, attempted);
        acknowledged = found;
        attempted = found;
    }

    @Override
    public void finish() {
        check();
        api.delete(PATH).expect(acknowledged.equals(ABSENT) ? 404 : 204);
    }

    @Override
    public String history() {
        return "secret: %s, then %s".formatted(acknowledged, attempted);
    }
}
